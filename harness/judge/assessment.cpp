#include "judge/assessment.hpp"

#include <algorithm>

namespace bagcheck {
namespace {

struct Explanation {
  const Expectation* entry = nullptr;
  const Expectation* contradicted = nullptr;
};

Explanation explanation_in(const std::vector<Expectation>& entries, const PreparedCase& prepared,
                           const FailureMode& mode) {
  const Expectation* contradicted = nullptr;
  const Expectation* drafted = nullptr;
  const Expectation* plain = nullptr;
  for (const Expectation& entry : entries) {
    if (!entry.explains(prepared.features(), mode.symptom)) continue;
    const auto seen = entry.seen.failed.find(prepared.key());
    if (seen != entry.seen.failed.end() && has_mode(seen->second, mode)) return {&entry};
    const Expectation*& first = entry.seen.empty()               ? plain
                                : entry.seen.has(prepared.key()) ? contradicted
                                                                 : drafted;
    if (first == nullptr) first = &entry;
  }
  if (plain != nullptr) return {plain};
  // What one draft has seen of a case outweighs the condition of another.
  return {contradicted == nullptr ? drafted : nullptr, contradicted};
}

bool same_values(const PreparedCase& prepared, const ResultName& name, const Outcome& ours,
                 const Outcome& theirs) {
  const std::vector<double>* left = values_in(ours, prepared, name);
  const std::vector<double>* right = values_in(theirs, prepared, name);
  if (left == nullptr || right == nullptr || left->size() != right->size()) return left == right;
  const OracleTensor* right_values = prepared.oracle(Accumulator::Own).find(name);
  for (std::size_t flat = 0; flat < left->size(); ++flat) {
    const double tolerance = right_values != nullptr ? 2 * right_values->tolerance_at(flat) : 0;
    if (!within((*left)[flat], (*right)[flat], tolerance)) return false;
  }
  return true;
}

/// A fallback copies its arguments to the CPU. The copies are contiguous, and so may reach an error
/// in a fast path that the reference, with the case's own strides, passes by.
bool may_raise_on_copies(const Case& test_case, const Symptom& symptom) {
  return symptom.kind == Kind::UnexpectedError &&
         std::ranges::any_of(test_case.arguments, [](const Argument& argument) {
           const auto* tensor = std::get_if<Tensor>(&argument);
           return tensor != nullptr && tensor->layout() > Layout::Offset;
         });
}

bool deviates_alike(const PreparedCase& prepared, const Discrepancy& ours, const Outcome& outcome,
                    const Outcome& reference) {
  const Comparison theirs = compare(prepared, reference, {});
  const auto same = std::ranges::find(theirs.discrepancies, ours.symptom, &Discrepancy::symptom);
  if (same == theirs.discrepancies.end()) return false;
  if (ours.symptom.kind == Kind::WrongShape) return ours.detail == same->detail;
  return !ours.result || same_values(prepared, *ours.result, outcome, reference);
}

}  // namespace

const Expectation* JudgingRules::hazard_of(const PreparedCase& prepared) const {
  for (const auto* entries : {&expectations, &cpu_deviations}) {
    for (const Expectation& entry : *entries) {
      if (!entry.is_hazard() || !entry.when.matches(prepared.features())) continue;
      if (!entry.seen.passed.contains(prepared.key())) return &entry;
    }
  }
  return nullptr;
}

const Discrepancy* Assessment::find(const Symptom& symptom) const {
  const auto found = std::ranges::find(discrepancies, symptom, &Discrepancy::symptom);
  return found == discrepancies.end() ? nullptr : &*found;
}

Assessment assess(const PreparedCase& prepared, const Outcome& outcome, const JudgingRules& rules,
                  const ReferenceSource& reference) {
  Comparison comparison = compare(prepared, outcome, rules.capabilities, rules.access);
  if (comparison.discrepancies.empty()) {
    return {comparison.unspecified ? Grade::Unspecified : Grade::Passed};
  }
  const Failure failure = failure_of(comparison.discrepancies);
  if (rules.strict) {
    return {.grade = Grade::Failed,
            .discrepancies = std::move(comparison.discrepancies),
            .failure = failure};
  }

  Assessment expected{.grade = Grade::Expected, .failure = failure};
  Assessment failed{.grade = Grade::Failed, .failure = failure};
  for (Discrepancy& discrepancy : comparison.discrepancies) {
    const FailureMode& mode =
        *std::ranges::find(failure, discrepancy.symptom, &FailureMode::symptom);
    const auto [own, contradicted] = explanation_in(rules.expectations, prepared, mode);
    const Expectation* entry =
        own != nullptr ? own : explanation_in(rules.cpu_deviations, prepared, mode).entry;
    // What corrupts memory need not do the same thing twice.
    if (own == nullptr && entry != nullptr && !entry->is_hazard() && !entry->in_frontend &&
        !may_raise_on_copies(prepared.test_case(), discrepancy.symptom)) {
      const Outcome* cpu = reference();
      if (cpu == nullptr || !deviates_alike(prepared, discrepancy, outcome, *cpu)) entry = nullptr;
    }
    if (entry != nullptr && expected.entry == nullptr) {
      expected.entry = entry;
      expected.inherited = own == nullptr;
    }
    if (entry == nullptr && failed.discrepancies.empty()) failed.contradicted = contradicted;
    (entry != nullptr ? expected : failed).discrepancies.push_back(std::move(discrepancy));
  }
  return failed.discrepancies.empty() ? expected : failed;
}

}  // namespace bagcheck
