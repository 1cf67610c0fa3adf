#include "golden/record.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <set>

#include "run/own_cases.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"
#include "triage/repeat.hpp"

namespace bagcheck::golden {
namespace {

/// Unlike a position, it stays the same when other cases come and go.
std::string id_of(const Case& test_case) {
  if (!test_case.name.empty()) return printable(test_case.name);
  return fmt::format("{:010x}", digest_of(compact_json(case_to_json(test_case))) >> 24);
}

/// Those that repeat at least this unreliably. The values are stored themselves, and need no
/// fingerprint.
Failure symptoms_of(const Assessment& assessment, Repeat least) {
  Failure failure;
  for (const FailureMode& mode : assessment.failure) {
    if (mode.repeat >= least && !assessment.discrepancies.empty())
      failure.push_back({mode.symptom});
  }
  return failure;
}

class CaseRecorder final : public Recorder {
 public:
  CaseRecorder(Backend& backend, Recording& recording, OwnCaseTally& own_cases)
      : backend_(backend), recording_(recording), own_cases_(own_cases) {}

  void record(const Observation& first) override {
    const Observation observation = repeater_.settle(first, Care::Thorough);
    const PreparedCase& prepared = observation.prepared;
    const Failure& failure = observation.assessment.failure;
    const bool stable =
        std::ranges::count(failure, Repeat::Always, &FailureMode::repeat) == std::ssize(failure);
    for (const FailureMode& mode : failure) {
      if (mode.repeat == Repeat::OtherValues)
        varying_.emplace(prepared.test_case().signature, mode.symptom);
    }
    recording_.file.cases.push_back({id_of(prepared.test_case()),
                                     with_unread_files(prepared.test_case()),
                                     with_summaries(prepared, snapshot_of(backend_, observation)),
                                     symptoms_of(observation.assessment, Repeat::Always), stable,
                                     symptoms_of(observation.assessment, Repeat::Sometimes),
                                     file_digests_of(prepared.test_case())});
    own_cases_.count(prepared, {});
    recording_.wrong += observation.assessment.discrepancies.empty() ? 0 : 1;
  }
  void record_declined(const Observation& observation) override {
    ++recording_.unsupported;
    own_cases_.count(observation.prepared, observation.assessment);
  }
  void record_unsupported(const PreparedCase& prepared) override {
    ++recording_.unsupported;
    own_cases_.count_unsupported(prepared);
    if (prepared.exceeds_memory()) recording_.notices.push_back(out_of_memory_notice(prepared));
  }

  /// A case that may corrupt memory is not repeatable, so it is neither run nor stored.
  bool presumes(const PreparedCase& prepared) const override {
    return prepared.validity().requirement == Requirement::Disputed ||
           backend_.rules.hazard_of(prepared) != nullptr;
  }
  void record_presumed(const PreparedCase& /*prepared*/) override { ++recording_.hazardous; }

  /// If the wrong values of one case vary, those of the others may have repeated by luck.
  void mark_varying_cases() const {
    for (GoldenCase& stored_case : recording_.file.cases) {
      for (const FailureMode& mode : stored_case.failure) {
        stored_case.stable = stored_case.stable &&
                             !varying_.contains({stored_case.test_case.signature, mode.symptom});
      }
    }
  }

 private:
  Backend& backend_;
  Recording& recording_;
  OwnCaseTally& own_cases_;
  Repeater repeater_{backend_, nullptr};
  std::set<std::pair<const Signature*, Symptom>> varying_;
};

}  // namespace

Traits traits_of(const Backend& backend) {
  return {backend.rules.capabilities.sparse_gradient, backend.rules.access};
}

Snapshot snapshot_of(const Backend& backend, const Observation& observation) {
  const Outcome& outcome = observation.outcome;
  if (observation.prepared.validity().requirement == Requirement::Refuse && outcome.aborted &&
      is_refusal(outcome, backend.rules.capabilities)) {
    return {Status::Raised, Phase::Forward};
  }
  return snapshot_of(observation.prepared, outcome);
}

Recording record(Session& session, RunPlan plan, std::vector<std::string> flags) {
  Report report = begin_report(session);
  if (!report.error.empty()) throw RunError(report.error);
  Backend& backend = *session.backends.front();
  const BackendReport blank = backend.blank_report();
  Recording recording{{report.version, plan.selection.seed, backend.profile.name, blank.environment,
                       traits_of(backend)}};
  Provenance& provenance = recording.file.provenance.emplace(Provenance{std::move(flags)});
  for (const ExpectationUse& use : blank.expectations) provenance.expectations.push_back(use.id);
  recording.notices = blank.notices;
  if (const std::string notice = fit_threads(plan.own, session); !notice.empty())
    recording.notices.push_back(notice);
  OwnCaseTally own_cases(backend, keys_of_cases(plan.own));
  CaseRecorder recorder(backend, recording, own_cases);
  const std::array backends_under_test = {BackendUnderTest{&backend, &recorder}};

  CaseSource source(plan.selection, {.first = listed_cases(plan)});
  Schedule schedule{session.batch_size(), session.limit_time(plan.selection)};
  schedule.on_batch = [&](const Batch& batch, std::size_t /*recorded*/) {
    if (plan.on_progress) {
      plan.on_progress({batch.progress.value_or(0), std::ssize(recording.file.cases)});
    }
  };
  execute_into(report, source, backends_under_test, schedule);
  if (!report.complete) throw RunError("nothing was written: " + report.error);
  recorder.mark_varying_cases();
  const std::vector<std::string> left_out = own_cases.notices();
  if (own_cases.counts().judged == 0 && !left_out.empty())
    throw RunError("nothing was written: " + left_out.front());
  std::ranges::copy(left_out, std::back_inserter(recording.notices));
  if (recording.file.cases.empty()) {
    throw RunError("nothing was written: no selected case is supported and safe to run");
  }
  return recording;
}

}  // namespace bagcheck::golden
