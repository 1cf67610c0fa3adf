#include "golden/entry_judge.hpp"

#include <algorithm>

#include "golden/record.hpp"

namespace bagcheck::golden {

namespace {

Record record_of(const File& file) {
  Record record{.version = file.version};
  // Files of 0.1.0 store no failures, and those of 0.2.0 not which are flaky.
  if (!file.provenance) return record;
  for (const Entry& entry : file.entries) {
    Failure failure = entry.failure;
    for (FailureMode& mode : failure) {
      const bool flaky =
          record.is_outdated() ? !entry.stable : find_mode(entry.flaky, mode.symptom) != nullptr;
      // The values are stored themselves, and have no fingerprint.
      mode.repeat = flaky ? Repeat::Sometimes : Repeat::OtherValues;
    }
    if (failure.empty()) {
      record.passed.insert(key_of(entry.test_case));
    } else {
      record.add_failure(entry.test_case.signature->name, key_of(entry.test_case), failure);
    }
  }
  return record;
}

}  // namespace

EntryJudge::EntryJudge(Backend& backend, const File& file, Match match)
    : backend_(backend), file_(file), match_(match), record_(record_of(file)) {}

Observation EntryJudge::settle(const Entry& entry, const Observation& first) {
  const bool was_flaky_and_fails = !entry.flaky.empty() && !first.assessment.failure.empty();
  const bool in_doubt = was_flaky_and_fails || !change_of(entry, first).differences.empty();
  if (match_ == Match::Exact || !in_doubt) return first;
  return repeater_.settle(first, Care::Thorough);
}

const Expectation* EntryJudge::expectation_for(const Assessment& assessment) const {
  if (assessment.grade != Grade::Expected) return nullptr;
  // Only a new expectation accepts a change. An older one is about another fault.
  const bool was_there =
      is_same_backend() && file_.provenance &&
      std::ranges::count(file_.provenance->expectations, assessment.entry->id()) > 0;
  return was_there ? nullptr : assessment.entry;
}

EntryChange EntryJudge::change_of(const Entry& entry, const Observation& observation) const {
  const Assessment& assessment = observation.assessment;
  const PreparedCase& prepared = observation.prepared;
  // An allowed error is stored as a status, and not as a failure.
  const bool allowed = assessment.discrepancies.empty() && assessment.grade != Grade::Unsupported;
  const Failure failure = allowed ? Failure() : assessment.failure;
  const std::string_view op = entry.test_case.signature->name;
  const auto is_new = [&](const FailureMode& mode) {
    return record_.change_of(entry.test_case, prepared.key(), failure, mode) > Change::NeverRan;
  };
  const auto was_flaky = [&](const FailureMode& mode) {
    return record_.knows(op, mode.symptom, Repeat::Sometimes);
  };
  const bool by_chance = !entry.stable ||
                         std::ranges::any_of(assessment.failure, &FailureMode::is_flaky) ||
                         (allowed && std::ranges::any_of(entry.failure, was_flaky));
  // Where chance has a part, the values say nothing, and only the record can tell of a change.
  const bool is_luck = allowed && entry.failure.empty()
                           ? by_chance || record_.has_flaky_bug(op)
                           : by_chance && std::ranges::none_of(failure, is_new);
  if (is_luck && match_ == Match::Bounded && file_.provenance) return {};

  const Snapshot now = snapshot_of(backend_, observation);
  std::vector<Difference> found =
      differences(prepared, {entry.snapshot, file_.traits}, {now, traits_of(backend_)}, match_);
  // Each element can stay close to the stored one while the result turns wrong, as in a tie.
  if (found.empty() && is_same_backend()) {
    for (const Discrepancy& each : assessment.discrepancies) {
      if ((each.symptom.is_about_values() || by_chance) &&
          is_new(*find_mode(failure, each.symptom))) {
        found.push_back(
            {each.symptom, each.detail + (by_chance ? ", now every time" : ", and was right")});
      }
    }
  }
  if (found.empty()) return {};

  const bool right =
      assessment.grade == Grade::Passed &&
      (now.status == Status::Completed || prepared.validity().requirement == Requirement::Refuse);
  // Files of 0.1.0 store no failures, but two right results never differ beyond the bounds.
  const bool was_wrong = file_.provenance ? !entry.failure.empty() : match_ == Match::Bounded;
  return {std::move(found), expectation_for(assessment), right && was_wrong};
}

}  // namespace bagcheck::golden
