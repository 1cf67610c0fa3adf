#include "ops/lookup/oracle/renorm.hpp"

#include <algorithm>

namespace bagcheck::lookup {
namespace {

/// The most that a kernel may add to the norm before it divides. The documentation adds nothing,
/// the CPU and CUDA add 1e-7, and XPU adds float32's epsilon, for the 16-bit dtypes too.
constexpr double kLargestEpsilon = 2 * format_of(DType::Float32).unit_roundoff;

Sum powers_of(std::span<const double> row, double norm_type) {
  Sum powers;
  for (const double value : row) {
    powers.add(norm_type == 2 ? value * value : std::pow(std::abs(value), norm_type));
  }
  return powers;
}

/// Whether the row stays below the limit however its powers underflow.
bool is_negligible(std::span<const double> row, double norm_type, double limit,
                   const Arithmetic& arithmetic) {
  const Sum powers = powers_of(row, norm_type);
  const double tiny = arithmetic.accumulator.smallest_normal;
  return !std::isinf(norm_type) && powers.value < tiny &&
         2 * std::pow(2 * static_cast<double>(row.size()) * tiny, 1 / norm_type) < limit;
}

/// The relative error of a right backend's norm.
double norm_error(std::span<const double> row, double norm_type, const Arithmetic& arithmetic) {
  if (!std::ranges::all_of(row, [](double value) { return std::isfinite(value); })) {
    return kUnspecified;
  }
  if (std::isinf(norm_type) || std::ranges::count(row, 0) == std::ssize(row)) return 0;
  const Sum powers = powers_of(row, norm_type);
  const FloatFormat& format = arithmetic.accumulator;
  if (2 * powers.value > format.largest || powers.value < format.smallest_normal ||
      2 * norm_of(row, norm_type) > arithmetic.storage.largest) {
    return kUnspecified;
  }
  if (norm_type == 1 && powers.value * arithmetic.storage.unit_roundoff <= quantum_of(row)) {
    return 0;
  }
  // Powers are good to a few roundings, and the rounded exponent 1/p costs |ln| more. The root
  // multiplies the error of the sum by 1/p.
  const bool has_root = norm_type != 1 && norm_type != 2;
  const double roundings = powers.terms + 1 + (has_root ? 8 + std::abs(std::log(powers.value)) : 0);
  const double underflow = powers.terms * format.smallest_normal / powers.value;
  return (rounding_growth(roundings, format) + underflow) / std::min(norm_type, 1.0) +
         rounding_growth(2, arithmetic.storage);
}

}  // namespace

double norm_of(std::span<const double> row, double norm_type) {
  if (!std::isinf(norm_type)) return std::pow(powers_of(row, norm_type).value, 1 / norm_type);
  double largest = 0;
  for (const double value : row) largest = std::max(largest, std::abs(value));
  return largest;
}

Renormed renorm(const Lookup& lookup, const Arithmetic& arithmetic) {
  const Tensor& weight = lookup.weight;
  const auto columns = static_cast<std::size_t>(lookup.columns());
  const double limit = *lookup.max_norm;
  const double epsilon = weight.dtype() == DType::Float64 ? 1e-7 : kLargestEpsilon;
  Renormed result{{{Role::InputAfter, "weight"}, weight.dtype(), weight.shape(), weight.values()},
                  std::vector<double>(static_cast<std::size_t>(lookup.rows()))};
  std::vector<bool> done(result.row_error.size());
  for (const double index : lookup.input.values()) {
    const auto row = static_cast<std::size_t>(index);
    if (done[row]) continue;
    done[row] = true;
    const auto values = std::span(weight.values()).subspan(row * columns, columns);
    const double norm = norm_of(values, lookup.norm_type);
    const double error = norm_error(values, lookup.norm_type, arithmetic);
    // The limit may be rounded to the dtype before it is compared.
    const double doubt =
        error +
        (rounded(limit, weight.dtype()) == limit ? 0 : rounding_growth(1, arithmetic.storage));
    if (doubt < 0.5 && norm * (1 + doubt) <= limit) continue;
    if (is_negligible(values, lookup.norm_type, limit, arithmetic)) continue;

    // Where rounding decides whether the row is rescaled at all, both outcomes are right.
    const bool borderline = norm * (1 - doubt) <= limit;
    const double highest = norm > limit ? limit / norm : 1;
    const double lowest = norm > limit ? limit / (norm + epsilon) : 1;
    const double scale = (highest + lowest) / 2;
    const double spread = norm > limit ? epsilon / (2 * norm + epsilon) : 0;
    const double rounding = (error + rounding_growth(4, arithmetic.storage)) / (1 - error) +
                            (borderline ? 2 * doubt + epsilon / norm : 0);
    const double relative = spread + rounding * (1 + spread);
    const bool judged = doubt < 0.5 && (scale == 0 || lowest >= arithmetic.storage.smallest_normal);
    result.row_error[row] = judged ? relative : kUnspecified;
    for (std::size_t column = 0; column < columns; ++column) {
      const double value = values[column] * scale;
      const double underflow = value == 0 ? 0 : arithmetic.storage.smallest_normal;
      result.table.set(row * columns + column, value,
                       judged ? std::abs(value) * relative + underflow : kUnspecified);
    }
  }
  return result;
}

}  // namespace bagcheck::lookup
