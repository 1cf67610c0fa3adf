#include "ops/lookup/oracle/oracle.hpp"

#include <algorithm>
#include <cmath>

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

}  // namespace

Evaluation::Evaluation(const Lookup& lookup, Accumulator accumulator)
    : lookup(lookup),
      arithmetic(lookup.weight.dtype(), accumulator),
      bounds(*bounds_of(lookup)),
      columns(lookup.columns()),
      padding(lookup.padding_row().value_or(-1)),
      passes(lookup.autograd == Autograd::Twice ? 2 : 1) {
  if (lookup.max_norm) renormed = renorm(lookup, arithmetic);
  if (lookup.backward() && !lookup.grad_output) ones.assign(static_cast<std::size_t>(columns), 1);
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

std::vector<OracleTensor> oracle_results(const Lookup& lookup, Accumulator accumulator) {
  Evaluation evaluation(lookup, accumulator);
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
