#include "golden/entry_judge.hpp"

#include <algorithm>

#include "golden/record.hpp"

namespace bagcheck::golden {

EntryJudge::EntryJudge(Backend& backend, const File& file, Match match)
    : backend_(backend), file_(file), match_(match) {
  for (const Entry& entry : file.entries) {
    for (const FailureMode& mode : entry.failure) {
      if (!entry.stable) unstable_.emplace(entry.test_case.signature, mode.symptom);
    }
  }
}

bool EntryJudge::is_known_to_vary(const Entry& entry, const Observation& observation) {
  const Failure& now = observation.assessment.failure;
  const auto varies = [&](const FailureMode& mode) {
    return unstable_.contains({entry.test_case.signature, mode.symptom});
  };
  if (match_ == Match::Exact || !std::ranges::all_of(now, varies)) return false;
  // An intermittent fault may have missed this case when it was recorded, or may miss it now.
  if (!entry.stable) return true;
  return !now.empty() && !is_stable(backend_, observation, WorkerPool::Worker::Fresh);
}

const Expectation* EntryJudge::expectation_for(const Assessment& assessment) const {
  if (assessment.grade != Grade::Expected) return nullptr;
  // Only a new expectation accepts a change. An older one is about another fault.
  const bool was_there =
      is_same_backend() && file_.provenance &&
      std::ranges::count(file_.provenance->expectations, assessment.entry->id()) > 0;
  return was_there ? nullptr : assessment.entry;
}

EntryChange EntryJudge::change_of(const Entry& entry, const Observation& observation) {
  const Assessment& assessment = observation.assessment;
  const PreparedCase& prepared = observation.prepared;
  const Traits traits = traits_of(backend_);
  const Snapshot now = snapshot_of(backend_, observation);
  std::vector<Difference> found =
      differences(prepared, {entry.snapshot, file_.traits}, {now, traits}, match_);
  // Each element can stay close to the stored one while the result turns wrong, as in a tie.
  if (found.empty() && file_.provenance && is_same_backend()) {
    for (const Discrepancy& each : assessment.discrepancies) {
      if (each.symptom.is_about_values() && !has_symptom(entry.failure, each.symptom)) {
        found.push_back({each.symptom, each.detail + ", and was right"});
      }
    }
  }
  if (found.empty() || is_known_to_vary(entry, observation)) return {};
  const bool right =
      assessment.grade == Grade::Passed &&
      (now.status == Status::Completed || prepared.validity().requirement == Requirement::Refuse);
  // Files of 0.1.0 store no failures, but two right results never differ beyond the bounds.
  const bool was_wrong = file_.provenance ? !entry.failure.empty() : match_ == Match::Bounded;
  return {std::move(found), expectation_for(assessment), right && was_wrong};
}

}  // namespace bagcheck::golden
