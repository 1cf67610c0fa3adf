#include "ops/lookup/oracle/oracle.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "ops/lookup/oracle/evaluation.hpp"
#include "ops/lookup/oracle/renorm.hpp"

namespace bagcheck::lookup {

namespace {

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

Gather gather_of(const Evaluation& evaluation, std::int64_t samples) {
  const Lookup& lookup = evaluation.lookup;
  const Factors weights = Factors::of(lookup.sample_weights);
  const std::vector<std::int64_t> frequencies =
      lookup.scale_grad_by_freq ? frequencies_in(lookup, samples) : Picks();
  Gather gather{
      .table = {evaluation.table_row(0), lookup.bagged() ? quantum_of(lookup.weight.values()) : 1},
      .upstream = evaluation.upstream,
      .passes = evaluation.passes};
  if (lookup.sample_weights) gather.weight_quantum = weights.quantum;
  gather.terms.reserve(lookup.input.values().size());
  const std::int64_t columns = evaluation.columns;
  for (std::int64_t bag = 0; bag < evaluation.bags(); ++bag) {
    const std::size_t first = gather.terms.size();
    evaluation.for_each_member(bag, [&](auto position, auto row) {
      gather.terms.push_back({row * columns, bag * columns, columns, position, weights[position], 1,
                              frequencies.empty() ? 1 : frequencies[position],
                              evaluation.renormed ? evaluation.renormed->row_error[row] : 0});
    });
    const std::span members = std::span(gather.terms).subspan(first);
    for (GatherTerm& term : members)
      term.divisor = lookup.mode == Mode::Mean ? std::ssize(members) : 1;
  }
  return gather;
}

OracleTensor copied_output(const Evaluation& evaluation) {
  OracleTensor output = evaluation.zeros({}, output_shape(evaluation.lookup));
  output.copied = !evaluation.renormed;
  std::size_t flat = 0;
  for (std::int64_t position = 0; position < evaluation.bags(); ++position) {
    const std::int64_t row = evaluation.lookup.input.index(position);
    for (std::int64_t column = 0; column < evaluation.columns; ++column) {
      output.set(flat++, evaluation.table_row(row)[column], evaluation.table_slack(row, column));
    }
  }
  return output;
}

void add_summed_results(const Evaluation& evaluation, std::int64_t samples,
                        std::vector<OracleTensor>& results) {
  const Lookup& lookup = evaluation.lookup;
  if (!lookup.bagged()) results.push_back(copied_output(evaluation));
  if (!lookup.bagged() && !lookup.backward()) return;
  const Gather gather = gather_of(evaluation, samples);
  const auto add = [&](ResultName name, const Shape& shape) -> OracleTensor& {
    return results.emplace_back(evaluation.zeros(name, shape));
  };
  if (lookup.bagged()) gather.sum_output(add({}, output_shape(lookup)), evaluation.arithmetic);
  if (lookup.weight_grad()) {
    gather.add_table_gradient(add({Role::Gradient, "weight"}, lookup.weight.shape()),
                              evaluation.table_gradient_arithmetic, {.stored_terms = true});
  }
  if (lookup.sample_weights_grad()) {
    gather.sum_weights_gradient(add({Role::Gradient, "per_sample_weights"}, lookup.input.shape()),
                                evaluation.arithmetic);
  }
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

Evaluation::Evaluation(const Lookup& lookup, Accumulator accumulator)
    : lookup(lookup),
      arithmetic(lookup.weight.dtype(), accumulator),
      table_gradient_arithmetic(Arithmetic::of_table_gradient(lookup.weight.dtype(), accumulator)),
      bounds(*bounds_of(lookup)),
      columns(lookup.columns()),
      padding(lookup.padding_row().value_or(-1)),
      passes(lookup.autograd == Autograd::Twice ? 2 : 1),
      upstream(Factors::of(lookup.grad_output)) {
  if (lookup.max_norm) renormed = renorm(lookup, arithmetic);
}

OracleTensor Evaluation::zeros(ResultName name, const Shape& shape) const {
  return OracleTensor::zeros(name, lookup.weight.dtype(), shape);
}

std::vector<OracleTensor> oracle_results(const Lookup& lookup, Accumulator accumulator,
                                         std::int64_t samples) {
  if (is_complex(lookup.weight.dtype())) return complex_results(lookup, accumulator);
  Evaluation evaluation(lookup, accumulator);
  std::vector<OracleTensor> results;
  results.reserve(4);
  if (lookup.mode == Mode::Max) {
    results.push_back(max_output(evaluation));
    if (lookup.weight_grad()) results.push_back(max_table_gradient(evaluation));
  } else {
    add_summed_results(evaluation, samples, results);
  }
  if (lookup.weight_grad()) results[1].sparse = lookup.sparse;
  // Before the gradients, as a table that is rescaled wrongly is the cause of what they get wrong.
  if (evaluation.renormed) {
    results.insert(results.begin() + 1, std::move(evaluation.renormed->table));
  }
  for (OracleTensor& result : results) result.sums = sum_size(evaluation, result.name);
  return results;
}

OracleTensor output_tangent(const Lookup& lookup, const Tangents& tangents,
                            Accumulator accumulator) {
  const Evaluation evaluation(lookup, accumulator);
  if (lookup.mode == Mode::Max) return max_tangent(evaluation, *tangents.weight);
  OracleTensor tangent = evaluation.zeros({}, output_shape(lookup));
  gather_of(evaluation, 1)
      .sum_tangent(tangent, evaluation.arithmetic, tangents.weight, tangents.sample_weights);
  return tangent;
}

}  // namespace bagcheck::lookup
