#include "judge/evidence.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/values_json.hpp"
#include "judge/compare.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

constexpr std::size_t kShownElements = 32;

std::string requirement_text(const Validity& validity) {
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

TensorEvidence result_evidence(const PreparedCase& prepared, const OracleTensor& reference,
                               const Outcome& outcome, const Outcome* cpu) {
  const auto comparable_values = [&](const Outcome& side) {
    const Result* result = side.find(reference.name);
    const bool comparable = result == nullptr || result->shape == reference.shape;
    return comparable ? values_in(side, prepared, reference.name) : nullptr;
  };
  const std::vector<double>* actual = comparable_values(outcome);
  auto [wrong, tie_groups] = actual != nullptr ? compare_values(*actual, reference) : WrongValues();
  for (const WrongTieGroup& tie : tie_groups) {
    wrong.insert(wrong.end(), tie.group->elements.begin(), tie.group->elements.end());
  }
  std::ranges::sort(wrong);
  wrong.erase(std::ranges::unique(wrong).begin(), wrong.end());
  return tensor_evidence(reference, actual, cpu != nullptr ? comparable_values(*cpu) : nullptr,
                         wrong, prepared.is_private() ? Listing::None : Listing::AllIfSmall);
}

}  // namespace

TensorEvidence tensor_evidence(const OracleTensor& reference, const std::vector<double>* actual,
                               const std::vector<double>* cpu, std::span<const std::size_t> wrong,
                               Listing listing) {
  const std::size_t size = reference.values.size();
  const bool all = wrong.empty() || (listing == Listing::AllIfSmall && size <= kShownElements);
  TensorEvidence tensor{label_of(reference.name), reference.dtype, reference.shape,
                        std::ssize(wrong)};
  if (listing == Listing::None) return tensor;
  for (std::size_t row = 0; row < std::min(all ? size : wrong.size(), kShownElements); ++row) {
    const std::size_t flat = all ? row : wrong[row];
    ElementEvidence element{coordinates_of(static_cast<std::int64_t>(flat), reference.shape),
                            reference.values[flat], reference.tolerance_at(flat)};
    if (cpu != nullptr) element.cpu = (*cpu)[flat];
    if (actual != nullptr) element.actual = (*actual)[flat];
    element.differs = std::ranges::binary_search(wrong, flat);
    tensor.elements.push_back(element);
  }
  return tensor;
}

std::string observation_of(const PreparedCase& prepared, const Outcome& outcome) {
  const auto output = std::ranges::find(outcome.results, Role::Output,
                                        [](const Result& result) { return result.name.role; });
  if (outcome.status != Status::Completed || output == outcome.results.end()) {
    return outcome_words(outcome);
  }
  if (prepared.is_private() || !output->values || output->values->empty() ||
      output->values->size() > kShownElements) {
    return "returns an output of shape " + shape_text(output->shape);
  }
  return "returns " +
         shortened(compact_json(values_to_json(*output->values, output->shape, output->dtype)),
                   200);
}

Evidence gather_evidence(const PreparedCase& prepared, Accumulator accumulator,
                         const Outcome& outcome, const Outcome* cpu) {
  const OracleResult& oracle = prepared.oracle(accumulator);
  const auto words = [&](const Outcome& side) {
    return oracle.validity.has_results() ? outcome_words(side) : observation_of(prepared, side);
  };
  Evidence evidence{requirement_text(oracle.validity), cpu != nullptr ? words(*cpu) : "did not run",
                    words(outcome)};
  for (const OracleTensor& reference : oracle.results) {
    evidence.tensors.push_back(result_evidence(prepared, reference, outcome, cpu));
  }
  for (const Result& result : outcome.results) {
    if (!oracle.validity.has_results() || oracle.find(result.name) != nullptr) continue;
    if (const auto original = reference_for(prepared, oracle, result.name)) {
      TensorEvidence tensor = result_evidence(prepared, *original, outcome, cpu);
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
