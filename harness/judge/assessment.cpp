#include "judge/assessment.hpp"

#include <algorithm>

namespace bagcheck {
namespace {

struct Explanation {
  const Expectation* entry = nullptr;
  const Expectation* contradicted = nullptr;
};

Explanation explanation_in(const std::vector<Expectation>& entries, const Trial& trial,
                           const FailureMode& mode) {
  const Expectation* contradicted = nullptr;
  const Expectation* drafted = nullptr;
  const Expectation* plain = nullptr;
  for (const Expectation& entry : entries) {
    if (!entry.explains(trial.features(), mode.symptom)) continue;
    const auto seen = entry.seen.failed.find(trial.key());
    if (seen != entry.seen.failed.end() && has_mode(seen->second, mode)) return {&entry};
    const Expectation*& first = entry.seen.empty()            ? plain
                                : entry.seen.has(trial.key()) ? contradicted
                                                              : drafted;
    if (first == nullptr) first = &entry;
  }
  if (plain != nullptr) return {plain};
  // What one draft has seen of a case outweighs the condition of another.
  return {contradicted == nullptr ? drafted : nullptr, contradicted};
}

bool same_values(const Trial& trial, const ResultName& name, const Outcome& ours,
                 const Outcome& theirs) {
  const std::vector<double>* left = values_in(ours, trial, name);
  const std::vector<double>* right = values_in(theirs, trial, name);
  if (left == nullptr || right == nullptr || left->size() != right->size()) return left == right;
  const Expected* expected = trial.truth(Accumulator::Own).find(name);
  for (std::size_t flat = 0; flat < left->size(); ++flat) {
    const double slack = expected != nullptr ? 2 * expected->slack_at(flat) : 0;
    if (!within((*left)[flat], (*right)[flat], slack)) return false;
  }
  return true;
}

bool deviates_alike(const Trial& trial, const Discrepancy& ours, const Outcome& outcome,
                    const Outcome& reference) {
  const Comparison theirs = compare(trial, reference, {});
  const auto same = std::ranges::find(theirs.discrepancies, ours.symptom, &Discrepancy::symptom);
  if (same == theirs.discrepancies.end()) return false;
  if (ours.symptom.kind == Kind::WrongShape) return ours.detail == same->detail;
  return !ours.result || same_values(trial, *ours.result, outcome, reference);
}

}  // namespace

const Expectation* Standards::hazard_of(const Trial& trial) const {
  for (const auto* entries : {&expectations, &cpu_deviations}) {
    for (const Expectation& entry : *entries) {
      if (!entry.is_hazard() || !entry.when.matches(trial.features())) continue;
      if (!entry.seen.passed.contains(trial.key())) return &entry;
    }
  }
  return nullptr;
}

const Discrepancy* Assessment::find(const Symptom& symptom) const {
  const auto found = std::ranges::find(discrepancies, symptom, &Discrepancy::symptom);
  return found == discrepancies.end() ? nullptr : &*found;
}

Assessment assess(const Trial& trial, const Outcome& outcome, const Standards& standards,
                  const ReferenceSource& reference) {
  Comparison comparison = compare(trial, outcome, standards.capabilities, standards.access);
  if (comparison.discrepancies.empty()) {
    return {comparison.unspecified ? Grade::Unspecified : Grade::Passed};
  }
  const Failure failure = failure_of(comparison.discrepancies);
  if (standards.strict) {
    return {.grade = Grade::Failed,
            .discrepancies = std::move(comparison.discrepancies),
            .failure = failure};
  }

  Assessment expected{.grade = Grade::Expected, .failure = failure};
  Assessment failed{.grade = Grade::Failed, .failure = failure};
  for (Discrepancy& discrepancy : comparison.discrepancies) {
    const FailureMode& mode =
        *std::ranges::find(failure, discrepancy.symptom, &FailureMode::symptom);
    const auto [own, contradicted] = explanation_in(standards.expectations, trial, mode);
    const Expectation* entry =
        own != nullptr ? own : explanation_in(standards.cpu_deviations, trial, mode).entry;
    // What corrupts memory need not do the same thing twice.
    if (own == nullptr && entry != nullptr && !entry->is_hazard() && !entry->in_frontend) {
      const Outcome* cpu = reference();
      if (cpu == nullptr || !deviates_alike(trial, discrepancy, outcome, *cpu)) entry = nullptr;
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
