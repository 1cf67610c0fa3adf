#include "numerics/bounds.hpp"

#include <algorithm>
#include <bit>

namespace bagcheck {
namespace {

bool adds_exactly(const Sum& sum, const TermModel& model, const FloatFormat& format) {
  return model.quantum >= format.smallest_normal && model.inherited_error == 0 &&
         sum.magnitude * format.unit_roundoff <= model.quantum &&
         model.divisor * format.smallest_normal <= 1;
}

}  // namespace

Arithmetic::Arithmetic(DType dtype, Accumulator demanded)
    : dtype(dtype),
      storage(format_of(dtype)),
      accumulator(demanded == Accumulator::Own || dtype == DType::Float64
                      ? storage
                      : format_of(DType::Float32)),
      largest_operand((demanded == Accumulator::Float32 ? accumulator : storage).largest) {}

Arithmetic Arithmetic::of_table_gradient(DType dtype, Accumulator demanded) {
  return {dtype, demanded == Accumulator::Float32 ? demanded : Accumulator::Own};
}

double rounding_growth(double roundings, const FloatFormat& format) {
  // A float64 backend is compared with an oracle that rounds as often as it does.
  const double growth = roundings * format.unit_roundoff * (format.precision == 53 ? 2 : 1);
  return growth < 0.5 ? growth / (1 - growth) : kUnspecified;
}

double quantum_of(std::span<const double> values) {
  constexpr int kNone = 1 << 20;
  int lowest = kNone;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    const auto bits = std::bit_cast<std::uint64_t>(value);
    const int exponent = static_cast<int>(bits >> 52 & 0x7ff) - 1075;
    // Zeros are common, and a branch on them would be mispredicted.
    const int if_zero = kNone * static_cast<int>(bits << 1 == 0);
    lowest = std::min(lowest, if_zero + exponent + std::countr_zero(bits | std::uint64_t{1} << 52));
  }
  return lowest > kNone / 2 ? 1 : std::ldexp(1, lowest);
}

void TermModel::multiply(double factor_quantum) {
  quantum *= factor_quantum;
  roundings += 1;
}

void TermModel::divide(std::int64_t largest, bool all_powers_of_two) {
  if (largest <= 1) return;
  divisor *= static_cast<double>(largest);
  quantum = all_powers_of_two ? quantum / static_cast<double>(largest) : 0;
  // The count may be converted to the dtype, inverted and then multiplied by.
  roundings += 3;
}

double tolerance_of(const Sum& sum, const TermModel& model, const Arithmetic& arithmetic) {
  const FloatFormat& storage = arithmetic.storage;
  const FloatFormat& accumulator = arithmetic.accumulator;
  const double largest = model.divisor > 1 ? arithmetic.largest_operand : accumulator.largest;
  if (model.inherited_error == kUnspecified) return kUnspecified;
  if (sum.terms == 0) return 0;
  // Any tolerance lets NaN stand for an infinity, which compensated summation turns it into.
  if (!std::isfinite(sum.value)) return model.divisor > largest ? kUnspecified : 1;

  const bool wide = accumulator.precision > storage.precision;
  const double reach = sum.magnitude * (1 + model.inherited_error);
  const double stored_reach =
      model.stored_terms || model.roundings > 0 ? reach : std::abs(sum.value);
  const double roundings = sum.terms - 1 + (wide ? 0 : model.roundings);
  // One more, as the last conversion may truncate: that is twice the error of rounding to nearest.
  const double adding = rounding_growth(roundings > 0 ? roundings + 1 : 0, accumulator);
  const bool exact = adds_exactly(sum, model, accumulator);
  if (std::max(reach * (exact ? 1 : 1 + adding), 1.0) * model.divisor > largest ||
      stored_reach > storage.largest) {
    return kUnspecified;
  }
  if (exact && (!wide || adds_exactly(sum, model, storage))) return 0;

  // Scale by the terms, not the result: terms that cancel leave their rounding errors behind.
  double relative = exact ? 0 : adding;
  double absolute = 0;
  if (wide) {
    relative += rounding_growth(model.roundings, storage) * (1 + relative);
    const bool representable = rounded(sum.value, arithmetic.dtype) == sum.value;
    if (relative > 0 || model.inherited_error > 0 || !representable) {
      absolute = storage.unit_roundoff * (std::abs(sum.value) + reach * relative);
    }
  }
  const double tolerance = absolute + reach * relative + sum.magnitude * model.inherited_error;
  if (tolerance == 0 && model.quantum >= storage.smallest_normal) return 0;
  if (tolerance == 0 && sum.terms == 1 && sum.magnitude >= storage.smallest_normal) return 0;

  // Each stored value may underflow, or be flushed to zero; so may the reciprocal of the divisor.
  const bool terms_stored = !wide || model.stored_terms;
  const bool tiny_reciprocal = terms_stored && model.divisor * storage.smallest_normal > 1;
  const double underflows =
      1 + (terms_stored ? sum.terms : 0) + (tiny_reciprocal ? sum.magnitude * model.divisor : 0);
  return tolerance + underflows * storage.smallest_normal;
}

std::optional<Range> range_of(const Sum& sum, const TermModel& model,
                              const Arithmetic& arithmetic) {
  if (model.inherited_error == kUnspecified) return std::nullopt;
  const FloatFormat& storage = arithmetic.storage;
  const double unit = arithmetic.accumulator.unit_roundoff;
  const double of_terms =
      (1 + rounding_growth(model.roundings + 2, storage)) * (1 + model.inherited_error) - 1;
  const double underflow = sum.terms * storage.smallest_normal;
  // Rounding is monotonic, so leaving out the terms of one sign gives a limit. A sum of k terms is
  // off by at most k u of their magnitude, for any k (Jeannerod and Rump, 2013).
  const auto most = [&](double part) {
    return part == 0 ? 0 : part * (1 + of_terms) * (1 + sum.terms * unit) + underflow;
  };
  // Terms of one sign give at least their largest, and grow for as long as they add exactly.
  const auto least = [&] {
    if (model.divisor * storage.smallest_normal > 1) return 0.0;
    const double exact = model.inherited_error == 0 ? model.quantum / unit : 0;
    const double reached = std::max(sum.magnitude / sum.terms, std::min(sum.magnitude, exact));
    return std::max(reached * (1 - of_terms) - underflow, 0.0);
  };
  if (!(std::max(most(sum.magnitude), 1.0) * model.divisor <= storage.largest)) return std::nullopt;
  const double positive = (sum.magnitude + sum.value) / 2;
  const double negative = (sum.magnitude - sum.value) / 2;
  return Range{negative == 0 ? least() : -most(negative),
               positive == 0 ? -least() : most(positive)};
}

}  // namespace bagcheck
