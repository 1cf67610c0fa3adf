#include "judge/assessment.hpp"

#include <algorithm>

namespace bagcheck {
namespace {

const Expectation* explanation_in(const std::vector<Expectation>& entries, const Trial& trial,
                                  const Symptom& symptom) {
  const auto found = std::ranges::find_if(
      entries, [&](const Expectation& entry) { return entry.explains(trial.features(), symptom); });
  return found == entries.end() ? nullptr : &*found;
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

const Expectation* Standards::hazard_of(const Features& features) const {
  for (const auto* entries : {&expectations, &cpu_deviations}) {
    for (const Expectation& entry : *entries) {
      if (entry.is_hazard() && entry.when.matches(features)) return &entry;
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
  if (standards.strict) return {Grade::Failed, std::move(comparison.discrepancies)};

  Assessment expected{Grade::Expected};
  Assessment failed{Grade::Failed};
  for (Discrepancy& discrepancy : comparison.discrepancies) {
    const Expectation* own = explanation_in(standards.expectations, trial, discrepancy.symptom);
    const Expectation* entry =
        own != nullptr ? own : explanation_in(standards.cpu_deviations, trial, discrepancy.symptom);
    // What corrupts memory need not do the same thing twice.
    if (own == nullptr && entry != nullptr && !entry->is_hazard() && !entry->in_frontend) {
      const Outcome* cpu = reference();
      if (cpu == nullptr || !deviates_alike(trial, discrepancy, outcome, *cpu)) entry = nullptr;
    }
    if (entry != nullptr && expected.entry == nullptr) {
      expected.entry = entry;
      expected.inherited = own == nullptr;
    }
    (entry != nullptr ? expected : failed).discrepancies.push_back(std::move(discrepancy));
  }
  return failed.discrepancies.empty() ? expected : failed;
}

}  // namespace bagcheck
