#include <algorithm>

#include <cmath>
#include "ops/lookup/calls/batch.hpp"
#include "ops/lookup/calls/calls.hpp"
#include "ops/lookup/calls/jagged.hpp"
#include "ops/lookup/calls/kernels.hpp"
#include "ops/lookup/oracle/oracle.hpp"

namespace bagcheck::lookup {
namespace {

using OracleTensors = std::vector<OracleTensor>;

constexpr ResultName kTableGradient{Role::Gradient, "weight"};
constexpr ResultName kSampleWeightsGradient{Role::Gradient, "per_sample_weights"};

void append_sample(const OracleTensor& sample, OracleTensor& whole) {
  const std::size_t start = whole.values.size();
  whole.values.resize(start + sample.values.size());
  if (!whole.tolerance.empty()) whole.tolerance.resize(whole.values.size());
  for (std::size_t flat = 0; flat < sample.values.size(); ++flat) {
    whole.set(start + flat, sample.values[flat], sample.tolerance_at(flat));
    whole.add_tie_spread(start + flat, sample.tie_spread_at(flat));
  }
  for (TieGroup group : sample.tie_groups) {
    for (std::int64_t& element : group.elements) element += static_cast<std::int64_t>(start);
    whole.tie_groups.push_back(std::move(group));
  }
  whole.sums.largest_term = std::max(whole.sums.largest_term, sample.sums.largest_term);
}

/// Each result of each sample, along a new first dimension.
OracleTensors stacked_results(const Samples& samples, Accumulator accumulator) {
  OracleTensors results = oracle_results(samples.front(), accumulator);
  for (const Lookup& sample : std::span(samples).subspan(1)) {
    const OracleTensors own = oracle_results(sample, accumulator);
    for (std::size_t index = 0; index < own.size(); ++index)
      append_sample(own[index], results[index]);
  }
  for (OracleTensor& result : results) {
    result.shape.insert(result.shape.begin(), std::ssize(samples));
    result.may_be_dense = result.sparse;
  }
  return results;
}

/// The bags of all samples, as one lookup in the table that they share.
Lookup joined(const Samples& samples, Lookup whole) {
  const auto flat = [](const Tensor& tensor) {
    return Tensor(tensor.dtype(), {tensor.count()}, tensor.values())
        .with_grad(tensor.requires_grad());
  };
  whole.input = flat(whole.input);
  if (whole.sample_weights) whole.sample_weights = flat(*whole.sample_weights);
  if (!whole.bagged()) return whole;
  const Bounds bounds = *bounds_of(samples.front());
  std::vector<double> offsets = {0};
  for (std::int64_t sample = 0; sample < std::ssize(samples); ++sample) {
    for (const std::int64_t end : std::span(bounds).subspan(1)) {
      offsets.push_back(static_cast<double>(sample * bounds.back() + end));
    }
  }
  const Shape shape = {std::ssize(offsets)};
  whole.offsets = Tensor(DType::Int64, shape, std::move(offsets));
  whole.include_last_offset = true;
  return whole;
}

OracleTensors batched_results(const Case& test_case, const Samples& samples,
                              Accumulator accumulator) {
  OracleTensors results = stacked_results(samples, accumulator);
  if (vmap_over_of(test_case) != VmapOver::Input) return results;
  // The samples' gradients may each pass through the table's dtype before they are added.
  const OracleTensors of_table =
      oracle_results(joined(samples, from_case(test_case)), Accumulator::Own, std::ssize(samples));
  for (std::size_t index = 0; index < results.size(); ++index) {
    const ResultName& name = results[index].name;
    if (name.is_input() || (name == kTableGradient && test_case.transform == Transform::Vmap)) {
      results[index] = of_table[index];
    }
  }
  return results;
}

/// Autograd derives it from other operators, so the kernels' accumulator does not hold for it.
OracleTensor tangent_result(const Case& test_case, const Lookup& lookup) {
  const auto tangent_of = [&](const auto& names) -> std::optional<Tensor> {
    const Tensor* moved = test_case.tensor(names.first);
    if (moved == nullptr || !moved->requires_grad()) return std::nullopt;
    const Tensor* given = test_case.tensor(names.second);
    return given != nullptr ? *given
                            : Tensor(moved->dtype(), moved->shape(), Fill{.low = 1, .high = 1});
  };
  OracleTensor result = output_tangent(
      lookup, {tangent_of(kTangentNames[0]), tangent_of(kTangentNames[1])}, Accumulator::Own);
  result.name = test_case.transform == Transform::Jvp ? ResultName{Role::Tangent, "output"}
                                                      : ResultName{Role::Gradient, "grad_output"};
  return result;
}

/// The holes get no gradient.
void spread_over_holes(const Case& test_case, OracleTensor& gradient) {
  const Tensor& input = *test_case.tensor("input");
  OracleTensor spread{.name = gradient.name,
                      .dtype = gradient.dtype,
                      .shape = input.shape(),
                      .values = std::vector<double>(input.values().size()),
                      .sums = gradient.sums};
  const auto positions = component_positions(test_case);
  spread.tie_groups = gradient.tie_groups;
  for (TieGroup& range : spread.tie_groups) range.elements[0] = positions[range.elements[0]];
  for (std::size_t flat = 0; const std::int64_t position : positions) {
    spread.set(static_cast<std::size_t>(position), gradient.values[flat],
               gradient.tolerance_at(flat));
    ++flat;
  }
  gradient = std::move(spread);
}

/// A sum or a product of matrices adds zero times the other elements to each.
void allow_for_consumer(const Lookup& lookup, OracleTensors& results) {
  const auto is_finite = [](const std::vector<double>& values) {
    return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
  };
  OracleTensor& output = results.front();
  output.copied = false;
  if (is_finite(output.values) && !output.has_unspecified() &&
      (!lookup.grad_output || is_finite(lookup.grad_output->values())))
    return;
  for (OracleTensor& result : results) {
    result.tolerance.assign(result.values.size(), kUnspecified);
    result.tie_groups.clear();
  }
}

}  // namespace

OracleTensors call_results(const Case& test_case, Accumulator accumulator) {
  const Samples samples = samples_of(test_case);
  const Transform transform = test_case.transform;
  if (is_batched(transform)) return batched_results(test_case, samples, accumulator);
  OracleTensors results = oracle_results(samples.front(), accumulator);
  if (const Kernel* kernel = kernel_named(test_case.call))
    return kernel_results(std::move(results), *kernel);
  if (transform == Transform::Jvp) {
    std::erase_if(results,
                  [](const OracleTensor& each) { return each.name.role == Role::Gradient; });
  }
  if (transform == Transform::Compile && chosen<Consumer>(test_case, "consumer") >= Consumer::Sum)
    allow_for_consumer(samples.front(), results);
  if (takes_tangents(transform)) results.push_back(tangent_result(test_case, samples.front()));
  if (transform == Transform::Jagged && results.back().name == kSampleWeightsGradient) {
    spread_over_holes(test_case, results.back());
  }
  return results;
}

}  // namespace bagcheck::lookup
