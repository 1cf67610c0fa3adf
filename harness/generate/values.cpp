#include "generate/values.hpp"

#include <algorithm>

#include "generate/draw.hpp"

namespace bagcheck {
namespace {

/// A lost term shows in an exact sum of up to 2^precision units, but in a bounded one only while
/// the bound, which grows with the square of the count, stays below one term.
double term_budget(DType dtype, SumKind kind) {
  const double units = 1 / format_of(dtype).unit_roundoff;
  return kind == SumKind::Rounded ? std::sqrt(units) / 3 : units / 10;
}

}  // namespace

rc::Gen<Fill> summable_fill(DType dtype, std::int64_t terms, SumKind kind) {
  const double budget = term_budget(dtype, kind);
  const double size = static_cast<double>(terms) * 4 > budget ? 3 : 8;
  // Short sums lose more by zeros than they gain in tightness.
  const double share = terms <= 12 ? 1 : std::min(1.0, budget / static_cast<double>(terms));
  const double density = std::ceil(share * 0x1p20) * 0x1p-20;
  return rc::gen::map(short_seed(), [size, density](std::uint64_t seed) {
    return Fill{Pattern::Integers, -size, size, seed, density};
  });
}

rc::Gen<Tensor> summable_tensor(DType dtype, const Shape& shape, std::int64_t terms) {
  return rc::gen::map(summable_fill(dtype, terms, SumKind::Exact),
                      [dtype, shape](const Fill& fill) { return Tensor(dtype, shape, fill); });
}

const rc::Gen<double>& non_finite_value() {
  using Limits = std::numeric_limits<double>;
  static const auto value =
      rc::gen::element(Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN());
  return value;
}

}  // namespace bagcheck
