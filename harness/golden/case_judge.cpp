#include "golden/case_judge.hpp"

#include <algorithm>

#include "golden/record.hpp"

namespace bagcheck::golden {

namespace {

Record record_of(const File& file) {
  Record record{.version = file.version};
  // Files of 0.1.0 store no failures, and those of 0.2.0 not which are flaky.
  if (!file.provenance) return record;
  for (const GoldenCase& stored_case : file.cases) {
    Failure failure = stored_case.failure;
    for (FailureMode& mode : failure) {
      const bool flaky = record.is_outdated()
                             ? !stored_case.stable
                             : find_mode(stored_case.flaky, mode.symptom) != nullptr;
      // The values are stored themselves, and have no fingerprint.
      mode.repeat = flaky ? Repeat::Sometimes : Repeat::OtherValues;
    }
    if (failure.empty()) {
      record.passed.insert(key_of(stored_case.test_case));
    } else {
      record.add_failure(stored_case.test_case.signature->name, key_of(stored_case.test_case),
                         failure);
    }
  }
  return record;
}

}  // namespace

CaseJudge::CaseJudge(Backend& backend, const File& file, Match match)
    : backend_(backend), file_(file), match_(match), record_(record_of(file)) {}

Observation CaseJudge::settle(const GoldenCase& stored_case, const Observation& first) {
  const bool was_flaky_and_fails = !stored_case.flaky.empty() && !first.assessment.failure.empty();
  const bool in_doubt = was_flaky_and_fails || !change_of(stored_case, first).differences.empty();
  if (match_ == Match::Exact || !in_doubt) return first;
  return repeater_.settle(first, Care::Thorough);
}

const Expectation* CaseJudge::expectation_for(const Assessment& assessment) const {
  if (assessment.grade != Grade::Expected) return nullptr;
  // Only a new expectation accepts a change. An older one is about another fault.
  const bool was_there =
      is_same_backend() && file_.provenance &&
      std::ranges::count(file_.provenance->expectations, assessment.expectation->id()) > 0;
  return was_there ? nullptr : assessment.expectation;
}

CaseChange CaseJudge::change_of(const GoldenCase& stored_case,
                                const Observation& observation) const {
  const Assessment& assessment = observation.assessment;
  const PreparedCase& prepared = observation.prepared;
  // An allowed error is stored as a status, and not as a failure.
  const bool allowed = assessment.discrepancies.empty() && assessment.grade != Grade::Unsupported;
  const Failure failure = allowed ? Failure() : assessment.failure;
  const std::string_view op = stored_case.test_case.signature->name;
  const auto is_new = [&](const FailureMode& mode) {
    return record_.change_of(stored_case.test_case, prepared.key(), failure, mode) >
           Change::NeverRan;
  };
  const auto was_flaky = [&](const FailureMode& mode) {
    return record_.knows(op, mode.symptom, Repeat::Sometimes);
  };
  const bool by_chance = !stored_case.stable ||
                         std::ranges::any_of(assessment.failure, &FailureMode::is_flaky) ||
                         (allowed && std::ranges::any_of(stored_case.failure, was_flaky));
  // Where chance has a part, the values say nothing, and only the record can tell of a change.
  const bool is_luck = allowed && stored_case.failure.empty()
                           ? by_chance || record_.has_flaky_bug(op)
                           : by_chance && std::ranges::none_of(failure, is_new);
  if (is_luck && match_ == Match::Bounded && file_.provenance) return {};

  const Snapshot now = snapshot_of(backend_, observation);
  std::vector<Difference> found = differences(prepared, {stored_case.snapshot, file_.traits},
                                              {now, traits_of(backend_)}, match_);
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
  const bool was_wrong = file_.provenance ? !stored_case.failure.empty() : match_ == Match::Bounded;
  return {std::move(found), expectation_for(assessment), right && was_wrong};
}

}  // namespace bagcheck::golden
