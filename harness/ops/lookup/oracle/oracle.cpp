#include "ops/lookup/oracle/oracle.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "ops/lookup/oracle/evaluation.hpp"
#include "ops/lookup/oracle/renorm.hpp"

namespace bagcheck::lookup {

namespace {

/// 1 for a tensor that is not given.
double largest_finite(const std::optional<Tensor>& tensor) {
  if (!tensor) return 1;
  double largest = 0;
  for (const double value : tensor->values()) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

SumSize sum_size(const Evaluation& evaluation, const ResultName& name) {
  const Lookup& lookup = evaluation.lookup;
  if (name.role == Role::Gradient) {
    const bool of_table = name.tensor == "weight";
    return {
        evaluation.passes * static_cast<double>(of_table ? lookup.input.count() : lookup.columns()),
        largest_finite(lookup.grad_output) *
            largest_finite(of_table ? lookup.sample_weights : lookup.weight)};
  }
  if (name.role != Role::Output || !lookup.bagged() || lookup.mode == Mode::Max) return {};
  std::int64_t longest = 0;
  for (std::int64_t bag = 0; bag < evaluation.bags(); ++bag) {
    longest = std::max(longest, evaluation.bounds[bag + 1] - evaluation.bounds[bag]);
  }
  return {static_cast<double>(longest),
          largest_finite(lookup.weight) * largest_finite(lookup.sample_weights)};
}

std::vector<std::int64_t> frequencies_in(const Lookup& lookup, std::int64_t samples) {
  std::vector<std::int64_t> frequencies(lookup.input.values().size());
  std::vector<std::int64_t> uses(static_cast<std::size_t>(lookup.rows()));
  const std::int64_t length = lookup.input.count() / samples;
  for (std::int64_t first = 0; first < lookup.input.count(); first += length) {
    const auto sample = std::views::iota(first, first + length);
    for (const std::int64_t at : sample) ++uses[lookup.input.index(at)];
    for (const std::int64_t at : sample) frequencies[at] = uses[lookup.input.index(at)];
    for (const std::int64_t at : sample) uses[lookup.input.index(at)] = 0;
  }
  return frequencies;
}

/// A lookup only copies and adds, so the two parts of a complex column are two real columns.
std::vector<OracleTensor> complex_results(Lookup lookup, Accumulator accumulator) {
  const DType dtype = lookup.weight.dtype();
  const auto with_real_columns = [](const Tensor& tensor) {
    Shape shape = tensor.shape();
    shape.back() *= 2;
    return Tensor(real_dtype(tensor.dtype()), shape, tensor.as_real().values())
        .with_grad(tensor.requires_grad());
  };
  if (lookup.backward()) {
    const Tensor ones(dtype, output_shape(lookup), Fill{.low = 1, .high = 1});
    lookup.grad_output = with_real_columns(lookup.grad_output.value_or(ones));
  }
  lookup.weight = with_real_columns(lookup.weight);
  std::vector<OracleTensor> results = oracle_results(lookup, accumulator);
  for (OracleTensor& result : results) {
    result.dtype = dtype;
    result.shape.back() /= 2;
    result.shape.push_back(2);
    if (result.name.role != Role::Gradient) continue;
    // A kernel may scale a term by 1 + 0i, which turns an infinity into NaN in both parts.
    for (std::size_t real = 0; real < result.values.size(); real += 2) {
      if (std::isfinite(result.values[real]) && std::isfinite(result.values[real + 1])) continue;
      for (const std::size_t part : {real, real + 1}) result.set(part, 0, kUnspecified);
    }
  }
  return results;
}

}  // namespace

Evaluation::Evaluation(const Lookup& lookup, Accumulator accumulator, std::int64_t samples)
    : lookup(lookup),
      arithmetic(lookup.weight.dtype(), accumulator),
      table_gradient_arithmetic(Arithmetic::of_table_gradient(lookup.weight.dtype(), accumulator)),
      bounds(*bounds_of(lookup)),
      columns(lookup.columns()),
      padding(lookup.padding_row().value_or(-1)),
      passes(lookup.autograd == Autograd::Twice ? 2 : 1) {
  if (lookup.max_norm) renormed = renorm(lookup, arithmetic);
  if (lookup.backward() && !lookup.grad_output) ones.assign(static_cast<std::size_t>(columns), 1);
  if (lookup.scale_grad_by_freq) frequencies = frequencies_in(lookup, samples);
  if (lookup.bagged()) table_quantum = quantum_of(lookup.weight.values());
  if (lookup.sample_weights) sample_quantum = quantum_of(lookup.sample_weights->values());
  if (lookup.grad_output) upstream_quantum = quantum_of(lookup.grad_output->values());
}

std::int64_t Evaluation::members_of(std::int64_t bag) const {
  std::int64_t members = 0;
  for_each_member(bag, [&](auto /*position*/, auto /*row*/) { ++members; });
  return members;
}

OracleTensor Evaluation::zeros(ResultName name, const Shape& shape) const {
  return {name, lookup.weight.dtype(), shape,
          std::vector<double>(static_cast<std::size_t>(element_count(shape)))};
}

std::vector<OracleTensor> oracle_results(const Lookup& lookup, Accumulator accumulator,
                                         std::int64_t samples) {
  if (is_complex(lookup.weight.dtype())) return complex_results(lookup, accumulator);
  Evaluation evaluation(lookup, accumulator, samples);
  std::vector<OracleTensor> results;
  results.reserve(4);
  if (!lookup.bagged()) {
    results.push_back(copied_output(evaluation));
  } else {
    results.push_back(lookup.mode == Mode::Max ? max_output(evaluation)
                                               : summed_output(evaluation));
  }
  if (lookup.weight_grad()) {
    results.push_back(lookup.mode == Mode::Max ? max_table_gradient(evaluation)
                                               : summed_table_gradient(evaluation));
    results.back().sparse = lookup.sparse;
  }
  if (lookup.sample_weights_grad()) results.push_back(sample_weights_gradient(evaluation));
  // Before the gradients, as a table that is rescaled wrongly is the cause of what they get wrong.
  if (evaluation.renormed) {
    results.insert(results.begin() + 1, std::move(evaluation.renormed->table));
  }
  for (OracleTensor& result : results) result.sums = sum_size(evaluation, result.name);
  return results;
}

}  // namespace bagcheck::lookup
