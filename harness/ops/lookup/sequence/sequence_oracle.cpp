#include <algorithm>

#include "ops/lookup/oracle/oracle.hpp"
#include "ops/lookup/sequence/sequence.hpp"

namespace bagcheck::lookup {
namespace {

/// One of the gradients that add up in a tensor's `.grad`, with what a bound on the total needs.
struct GradientPart {
  OracleTensor gradient;
  /// The gradient that the absolute values of its terms give.
  OracleTensor magnitudes;
  /// The most terms that an element has, for each row of the table or else for all elements.
  std::vector<double> terms;
  /// Each term is a whole multiple of it; 0 if that is not known.
  double quantum = 0;
};

OracleTensor gradient_in(std::vector<OracleTensor> results, std::string_view parameter) {
  return std::move(
      *std::ranges::find(results, ResultName{Role::Gradient, parameter}, &OracleTensor::name));
}

Tensor absolute(const Tensor& tensor) {
  std::vector<double> values = tensor.values();
  for (double& value : values) value = std::abs(value);
  return tensor.with_values(std::move(values));
}

double quantum_in(const std::optional<Tensor>& factors) {
  return factors ? quantum_of(factors->values()) : 1;
}

GradientPart part_of_tie(const Tensor& given, std::string_view parameter) {
  const ResultName name{Role::Gradient, parameter};
  return {{name, given.dtype(), given.shape(), given.values()},
          {name, given.dtype(), given.shape(), absolute(given).values()},
          {1},
          quantum_of(given.values())};
}

GradientPart part_of_call(Lookup lookup, std::string_view parameter) {
  // Autograd adds gradients, and the entries of sparse ones, in their own dtype.
  GradientPart part{gradient_in(oracle_results(lookup, Accumulator::Own), parameter)};
  const bool of_table = parameter == "weight";
  if (of_table) {
    part.terms.resize(static_cast<std::size_t>(lookup.rows()));
    for (const double row : lookup.input.values()) ++part.terms[static_cast<std::size_t>(row)];
  } else {
    part.terms = {static_cast<double>(lookup.columns())};
    lookup.weight = absolute(lookup.weight);
  }
  const bool divides = lookup.mode == Mode::Mean || lookup.scale_grad_by_freq;
  if (!divides && !lookup.max_norm) {
    part.quantum = quantum_in(lookup.grad_output) *
                   quantum_in(of_table ? lookup.sample_weights : lookup.weight);
  }
  for (auto* factors : {&lookup.grad_output, &lookup.sample_weights}) {
    if (*factors) *factors = absolute(**factors);
  }
  part.magnitudes = gradient_in(oracle_results(lookup, Accumulator::Own), parameter);
  // Only their upper limit matters, and a range gives that too.
  for (const auto& [elements, middle, spread] : part.magnitudes.tie_groups) {
    const auto flat = static_cast<std::size_t>(elements.front());
    if (elements.size() == 1 && part.magnitudes.tolerance_at(flat) == kUnspecified) {
      part.magnitudes.set(flat, middle, spread);
    }
  }
  return part;
}

/// Each part keeps its own error. On top of that, the terms of all may be added in any order.
void add_element(std::span<const GradientPart> parts, std::size_t flat, OracleTensor& total) {
  Sum sum;
  TermModel model{.quantum = kUnspecified, .stored_terms = true};
  double inherited = 0;
  int nonzero_parts = 0;
  for (const GradientPart& part : parts) {
    sum.value += part.gradient.values[flat];
    inherited += part.gradient.tolerance_at(flat);
    total.add_tie_spread(flat, part.gradient.tie_spread_at(flat));
    const double magnitude = part.magnitudes.values[flat] + part.magnitudes.tolerance_at(flat);
    if (magnitude == 0) continue;
    ++nonzero_parts;
    sum.magnitude += magnitude;
    sum.terms += part.terms[flat / (total.values.size() / part.terms.size())];
    model.quantum =
        std::min(model.quantum, part.gradient.tolerance_at(flat) == 0 ? part.quantum : 0);
  }
  const Arithmetic arithmetic(total.dtype, Accumulator::Own);
  const bool adds = nonzero_parts > 1 && inherited != kUnspecified;
  total.set(flat, sum.value, inherited + (adds ? tolerance_of(sum, model, arithmetic) : 0));
  if (total.tolerance_at(flat) == kUnspecified && std::isfinite(sum.value)) {
    // The signs of the terms are not known here, so either may have the whole magnitude.
    total.confine(flat, range_of({0, 2 * sum.magnitude, sum.terms}, model, arithmetic));
  }
}

OracleTensor accumulated_gradient(const Sequence& sequence, std::size_t slot,
                                  std::span<const std::size_t> sources) {
  const std::string_view parameter = sequence.start().parameter(slot).name;
  std::vector<GradientPart> parts;
  for (const std::size_t index : sources) {
    const Tensor* tied = sequence.step(index).tensor(slot);
    parts.push_back(tied != nullptr ? part_of_tie(*tied, parameter)
                                    : part_of_call(from_case(sequence.state(index)), parameter));
  }
  const OracleTensor& first = parts.front().gradient;
  OracleTensor total{first.name, first.dtype, first.shape, first.values};
  total.sparse = true;
  for (const GradientPart& part : parts) {
    total.sparse = total.sparse && part.gradient.sparse;
    total.sums.terms += part.gradient.sums.terms;
    total.sums.largest_term = std::max(total.sums.largest_term, part.gradient.sums.largest_term);
  }
  for (std::size_t flat = 0; flat < total.values.size(); ++flat) add_element(parts, flat, total);
  return total;
}

/// Whether the sequence ends with this result of one of its calls as it is.
bool outlasts_the_steps(const Sequence& sequence, std::size_t call, const ResultName& name) {
  if (name.role == Role::Output) return true;
  if (name.role == Role::InputAfter) return sequence.rescaling_before(sequence.size()) == call;
  const std::size_t slot = sequence.start().signature->slot_of(name.tensor);
  return sequence.step(call).gives(slot)
             ? sequence.backward_of(call).has_value()
             : sequence.sources_of_gradient(slot, sequence.size()) == std::vector{call};
}

}  // namespace

std::vector<OracleTensor> sequence_results(const Sequence& sequence, Accumulator accumulator) {
  const Signature& signature = *sequence.start().signature;
  std::vector<OracleTensor> results;
  for (const std::size_t call : sequence.steps_that(Action::Call)) {
    for (OracleTensor& result : oracle_results(from_case(sequence.state(call)), accumulator)) {
      if (!outlasts_the_steps(sequence, call, result.name)) continue;
      if (result.name.role == Role::Output ||
          sequence.step(call).gives(signature.slot_of(result.name.tensor))) {
        result.name.step = call;
      }
      results.push_back(std::move(result));
    }
  }
  for (std::size_t slot = 0; slot < signature.parameters.size(); ++slot) {
    const std::vector<std::size_t> sources = sequence.sources_of_gradient(slot, sequence.size());
    if (sources.size() > 1 ||
        (!sources.empty() && sequence.step(sources.front()).action == Action::Tie)) {
      results.push_back(accumulated_gradient(sequence, slot, sources));
    }
  }
  // Causes before their effects: the outputs, a rescaled table, and then the gradients.
  std::ranges::stable_sort(results, {}, [](const OracleTensor& result) {
    return std::pair(result.name.role != Role::Output, !result.name.is_input());
  });
  return results;
}

}  // namespace bagcheck::lookup
