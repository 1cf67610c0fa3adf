#include "judge/evidence.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <set>

#include "core/values_json.hpp"
#include "judge/compare.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

constexpr std::size_t kShownElements = 32;

std::string duty_words(const Validity& validity) {
  switch (validity.requirement) {
    case Requirement::Compute:
      return "returns";
    case Requirement::ComputeOrRefuse:
      return fmt::format("returns or raises: {}", validity.reason);
    case Requirement::Refuse:
      return fmt::format("raises: {}", validity.reason);
    case Requirement::Open:
      return fmt::format("unspecified: {}", validity.reason);
    case Requirement::Disputed:
      break;
  }
  return fmt::format("disputed, so only a crash or hang counts: {}", validity.reason);
}

const std::vector<double>* comparable_values(const Outcome* outcome, const PreparedCase& prepared,
                                             const OracleTensor& expected) {
  if (outcome == nullptr) return nullptr;
  const Result* result = outcome->find(expected.name);
  if (result != nullptr && result->shape != expected.shape) return nullptr;
  return values_in(*outcome, prepared, expected.name);
}

TensorEvidence tensor_evidence(const PreparedCase& prepared, const OracleTensor& expected,
                               const Outcome& outcome, const Outcome* reference) {
  const std::vector<double>* actual = comparable_values(&outcome, prepared, expected);
  const std::vector<double>* cpu = comparable_values(reference, prepared, expected);
  std::set<std::size_t> wrong_shares;
  for (const TieGroup& tie_group : expected.tie_groups) {
    if (actual == nullptr || excess_of(tie_group, *actual) == 0) continue;
    wrong_shares.insert(tie_group.elements.begin(), tie_group.elements.end());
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
                            expected.values[flat], expected.tolerance_at(flat)};
    if (cpu != nullptr) element.cpu = (*cpu)[flat];
    if (actual != nullptr) element.actual = (*actual)[flat];
    element.differs = differs(flat);
    tensor.elements.push_back(element);
  }
  return tensor;
}

}  // namespace

std::string observation_of(const Outcome& outcome) {
  // A reply lists the outputs first.
  const Result* output = outcome.results.empty() ? nullptr : &outcome.results.front();
  if (outcome.status != Status::Completed || output == nullptr) return outcome_words(outcome);
  if (!output->values || output->values->empty() || output->values->size() > kShownElements) {
    return "returns an output of shape " + shape_text(output->shape);
  }
  return "returns " +
         shortened(compact_json(values_to_json(*output->values, output->shape, output->dtype)),
                   200);
}

Evidence gather_evidence(const PreparedCase& prepared, Accumulator accumulator,
                         const Outcome& outcome, const Outcome* reference) {
  const OracleResult& oracle = prepared.oracle(accumulator);
  const auto words = oracle.validity.has_results() ? outcome_words : observation_of;
  Evidence evidence{duty_words(oracle.validity),
                    reference != nullptr ? words(*reference) : "did not run", words(outcome)};
  for (const OracleTensor& expected : oracle.results) {
    evidence.tensors.push_back(tensor_evidence(prepared, expected, outcome, reference));
  }
  for (const Result& result : outcome.results) {
    if (!oracle.validity.has_results() || oracle.find(result.name) != nullptr) continue;
    if (const auto original = required_result(prepared, oracle, result.name)) {
      TensorEvidence tensor = tensor_evidence(prepared, *original, outcome, reference);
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
