#include "judge/evidence.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <set>

#include "judge/compare.hpp"
#include "model/text.hpp"
#include "model/values_json.hpp"

namespace bagcheck {
namespace {

constexpr std::size_t kShownElements = 32;

std::string duty_words(const Standing& standing) {
  switch (standing.duty) {
    case Duty::Compute:
      return "returns";
    case Duty::ComputeOrRefuse:
      return fmt::format("returns or raises: {}", standing.reason);
    case Duty::Refuse:
      return fmt::format("raises: {}", standing.reason);
    case Duty::Open:
      return fmt::format("unspecified: {}", standing.reason);
    case Duty::Disputed:
      break;
  }
  return fmt::format("disputed, so only a crash or hang counts: {}", standing.reason);
}

const std::vector<double>* comparable_values(const Outcome* outcome, const Trial& trial,
                                             const Expected& expected) {
  if (outcome == nullptr) return nullptr;
  const Result* result = outcome->find(expected.name);
  if (result != nullptr && result->shape != expected.shape) return nullptr;
  return values_in(*outcome, trial, expected.name);
}

TensorEvidence tensor_evidence(const Trial& trial, const Expected& expected, const Outcome& outcome,
                               const Outcome* reference) {
  const std::vector<double>* actual = comparable_values(&outcome, trial, expected);
  const std::vector<double>* cpu = comparable_values(reference, trial, expected);
  std::set<std::size_t> wrong_shares;
  for (const Pool& pool : expected.pools) {
    if (actual == nullptr || excess_of(pool, *actual) == 0) continue;
    wrong_shares.insert(pool.elements.begin(), pool.elements.end());
  }
  const auto differs = [&](std::size_t flat) {
    return actual != nullptr &&
           (!is_right((*actual)[flat], expected, flat) || wrong_shares.contains(flat));
  };
  const std::size_t size = expected.values.size();
  TensorEvidence tensor{label_of(expected.name), expected.dtype, expected.shape};
  for (std::size_t flat = 0; flat < size; ++flat) tensor.differing += differs(flat) ? 1 : 0;
  const bool only_differing = size > kShownElements && tensor.differing > 0;
  for (std::size_t flat = 0; flat < size && tensor.elements.size() < kShownElements; ++flat) {
    if (only_differing && !differs(flat)) continue;
    ElementEvidence element{coordinates_of(static_cast<std::int64_t>(flat), expected.shape),
                            expected.values[flat], expected.slack_at(flat)};
    if (cpu != nullptr) element.cpu = (*cpu)[flat];
    if (actual != nullptr) element.actual = (*actual)[flat];
    element.differs = differs(flat);
    tensor.elements.push_back(element);
  }
  return tensor;
}

}  // namespace

std::string observation_of(const Outcome& outcome) {
  const Result* output = outcome.find({});
  if (outcome.status != Status::Completed || output == nullptr) return outcome_words(outcome);
  if (!output->values || output->values->empty() || output->values->size() > kShownElements) {
    return "returns an output of shape " + shape_text(output->shape);
  }
  return "returns " +
         shortened(compact_json(values_to_json(*output->values, output->shape, output->dtype)),
                   200);
}

Evidence gather_evidence(const Trial& trial, Accumulator accumulator, const Outcome& outcome,
                         const Outcome* reference) {
  const Truth& truth = trial.truth(accumulator);
  const auto words = truth.standing.has_results() ? outcome_words : observation_of;
  Evidence evidence{duty_words(truth.standing),
                    reference != nullptr ? words(*reference) : "did not run", words(outcome)};
  for (const Expected& expected : truth.results) {
    evidence.tensors.push_back(tensor_evidence(trial, expected, outcome, reference));
  }
  for (const Result& result : outcome.results) {
    if (!truth.standing.has_results() || truth.find(result.name) != nullptr) continue;
    if (const auto original = expectation_for(trial, truth, result.name)) {
      TensorEvidence tensor = tensor_evidence(trial, *original, outcome, reference);
      if (tensor.differing > 0) evidence.tensors.push_back(std::move(tensor));
    }
  }
  evidence.put_wrong_first();
  add_error(outcome, evidence);
  return evidence;
}

void add_error(const Outcome& outcome, Evidence& evidence) {
  if (outcome.status != Status::Raised) return;
  evidence.error = printable(trimmed(outcome.message));
  evidence.step = outcome.step();
}

}  // namespace bagcheck
