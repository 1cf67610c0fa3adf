#include <algorithm>

#include "ops/lookup/oracle/oracle.hpp"
#include "ops/lookup/oracle/renorm.hpp"
#include "ops/quantized/quantized.hpp"

// The plain oracle gives the values. It also carries the errors of the table's elements into the
// output, as each mode is monotonic in them.
namespace bagcheck::quantized {
namespace {

/// Of each element of the stored table.
struct ElementBounds {
  /// |code * scale| + |bias|: kernels add the two apart.
  std::vector<double> magnitudes;
  /// What packing may lose.
  std::vector<double> errors;
  /// Of those terms; 0 if they are not known.
  double quantum = 0;
};

ElementBounds bounds_of_bytes(const QuantizedLookup& call) {
  const PackedTable table = PackedTable::from_bytes(call.lookup.weight, call.bits);
  ElementBounds bounds{table.codes, std::vector<double>(table.codes.size()),
                       std::min(quantum_of(table.scales), quantum_of(table.biases))};
  for (std::int64_t flat = 0; flat < std::ssize(table.codes); ++flat) {
    const std::int64_t row = flat / table.columns;
    bounds.magnitudes[flat] =
        std::abs(table.codes[flat] * table.scales[row]) + std::abs(table.biases[row]);
  }
  return bounds;
}

ElementBounds bounds_of_groups(const QuantizedLookup& call) {
  const Tensor& codes = call.lookup.weight;
  return {call.groups->magnitudes(codes), std::vector<double>(codes.values().size()),
          quantum_of(call.groups->scales.values())};
}

/// Half a step, and the rounding of the scale and the bias. docs/calls.md derives it.
double packing_error(double least, double most, const QuantizedLookup& call) {
  constexpr double kFloat32 = format_of(DType::Float32).unit_roundoff;
  // The search of optimized_qparams clips up to 0.16 of the range, and one of its 200 bins more.
  constexpr double kClippedShare = 0.165;
  const FloatFormat stored = format_of(scale_dtype(call.bits));
  const double top = top_code(call.bits);
  const double underflow = stored.unit_roundoff * stored.smallest_normal;
  const double reach = std::max(std::abs(least), std::abs(most));
  if (!(reach <= stored.largest && most - least <= stored.largest)) return kUnspecified;

  const double of_bias = stored.unit_roundoff * reach + underflow;
  const double range = most - least + of_bias;
  // quantize_dynamic stores a row as one value if its step is below float32's epsilon.
  const bool flat = (most - least) / top <= 2.01 * kFloat32 + 2 * kFloat32 * reach / top;
  const double share =
      std::max(flat && call.module ? 1 : 0.5 / top, call.optimized_qparams ? kClippedShare : 0);
  // prepack adds 1e-8 to the range before it divides by it.
  return range * (share + 2 * stored.unit_roundoff) + of_bias + top * underflow +
         std::min(range, 1e-8) + 8 * kFloat32 * reach;
}

ElementBounds bounds_of_floats(const QuantizedLookup& call) {
  const Tensor& table = call.lookup.weight;
  const auto columns = static_cast<std::size_t>(table.size(1));
  ElementBounds bounds;
  for (std::size_t first = 0; first < table.values().size(); first += columns) {
    const std::span row = std::span(table.values()).subspan(first, columns);
    const auto [least, most] = std::ranges::minmax(row);
    const bool has_nan = std::ranges::any_of(row, [](double value) { return std::isnan(value); });
    const double error = has_nan ? kUnspecified : packing_error(least, most, call);
    for (const double value : row) {
      bounds.magnitudes.push_back(value - least + std::abs(least) + error);
      bounds.errors.push_back(error);
    }
  }
  return bounds;
}

/// Rows are rescaled before they are packed, or after. Then their norm has an error too.
void apply_max_norm(const QuantizedLookup& call, lookup::Lookup& plain, ElementBounds& bounds) {
  const lookup::Renormed renormed =
      renorm(call.lookup, Arithmetic(call.lookup.weight.dtype(), Accumulator::Own));
  const double of_norm = std::pow(static_cast<double>(plain.columns()), 1 / plain.norm_type);
  for (std::size_t flat = 0; flat < bounds.errors.size(); ++flat) {
    bounds.errors[flat] = bounds.errors[flat] * (1 + of_norm) + renormed.table.tolerance_at(flat);
  }
  plain.weight = plain.weight.with_values(renormed.table.values);
  plain.max_norm.reset();
}

OracleTensor output_of(const lookup::Lookup& plain) {
  return std::move(lookup::oracle_results(plain, Accumulator::Own).front());
}

/// The output for a table of these sizes, with the sizes of the sample weights.
std::vector<double> pooled(std::vector<double> sizes, lookup::Lookup plain,
                           const QuantizedLookup& call) {
  const Shape shape = {call.lookup.rows(), plain.columns()};
  plain.weight = unpruned(Tensor(DType::Float64, shape, std::move(sizes)), call.mapping);
  if (auto& weights = plain.sample_weights) {
    std::vector<double> factors = weights->values();
    for (double& factor : factors) factor = std::abs(factor);
    weights = weights->with_values(std::move(factors));
  }
  return output_of(plain).values;
}

}  // namespace

std::vector<OracleTensor> oracle(const QuantizedLookup& call) {
  lookup::Lookup plain = decoded(call);
  ElementBounds bounds = call.groups        ? bounds_of_groups(call)
                         : call.is_packed() ? bounds_of_bytes(call)
                                            : bounds_of_floats(call);
  if (plain.max_norm) apply_max_norm(call, plain, bounds);
  const std::vector<double> magnitudes = pooled(std::move(bounds.magnitudes), plain, call);
  const std::vector<double> errors = pooled(std::move(bounds.errors), plain, call);

  TermModel model{.quantum = bounds.quantum, .roundings = 1};
  if (plain.sample_weights) model.multiply(quantum_of(plain.sample_weights->values()));
  const Arithmetic arithmetic(call.output_dtype(), Accumulator::Own);
  const Bounds bags = *bounds_of(plain);
  OracleTensor output = output_of(plain);
  output.dtype = call.output_dtype();
  output.copied = false;
  for (std::size_t flat = 0; flat < magnitudes.size(); ++flat) {
    const std::size_t bag = flat / static_cast<std::size_t>(plain.columns());
    const std::int64_t length = bags[bag + 1] - bags[bag];
    TermModel of_bag = model;
    if (plain.mode == lookup::Mode::Mean) of_bag.divide(length, false);
    const Sum sum{output.values[flat], magnitudes[flat], 2 * static_cast<double>(length)};
    const bool defined =
        std::isfinite(sum.magnitude + errors[flat] + output.tolerance_at(flat) + sum.value);
    output.set(flat, sum.value,
               defined ? errors[flat] + tolerance_of(sum, of_bag, arithmetic) : kUnspecified);
  }
  return {std::move(output)};
}

}  // namespace bagcheck::quantized
