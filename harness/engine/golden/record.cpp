#include "engine/golden/record.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "model/errors.hpp"
#include "model/text.hpp"

namespace bagcheck::golden {
namespace {

/// Unlike a position, it stays the same when other cases come and go.
std::string id_of(const Case& test_case) {
  if (!test_case.name.empty()) return printable(test_case.name);
  return fmt::format("{:010x}", digest_of(compact_json(case_to_json(test_case))) >> 24);
}

class Archivist final : public Recorder {
 public:
  Archivist(const Backend& backend, Recording& recording)
      : backend_(backend), recording_(recording) {}

  void record(const Observation& observation) override {
    const Trial& trial = observation.trial;
    recording_.file.entries.push_back({id_of(trial.test_case()), trial.test_case(),
                                       condensed(trial, snapshot_of(trial, observation.outcome))});
    recording_.wrong += observation.assessment.discrepancies.empty() ? 0 : 1;
  }
  void record_unsupported(const Trial& /*trial*/) override { ++recording_.unsupported; }

  /// What corrupts memory need not do the same thing twice, so it is neither run nor stored.
  bool presumes(const Trial& trial) const override {
    return trial.standing().duty == Duty::Disputed ||
           backend_.standards.hazard_of(trial.features()) != nullptr;
  }
  void record_presumed(const Trial& /*trial*/) override { ++recording_.hazardous; }

 private:
  const Backend& backend_;
  Recording& recording_;
};

}  // namespace

Traits traits_of(const Backend& backend) {
  return {backend.standards.capabilities.sparse_gradient, backend.standards.access};
}

Recording record(Session& session, const RunPlan& plan) {
  Report report = begin_report(session);
  if (!report.error.empty()) throw RunError(report.error);
  Backend& backend = *session.backends.front();
  Recording recording{{report.version, plan.selection.seed, backend.profile.name,
                       backend.blank_report().environment, traits_of(backend)}};
  Archivist archivist(backend, recording);
  const std::array subjects = {Subject{&backend, &archivist}};

  CaseSource source(plan.selection, selected_named_cases(plan.named, plan.selection));
  Schedule schedule{session.batch_size()};
  if (plan.selection.seconds) schedule.deadline = from_now(*plan.selection.seconds);
  schedule.on_batch = [&](const Batch& batch) {
    if (plan.on_progress) {
      plan.on_progress({batch.progress.value_or(0), std::ssize(recording.file.entries)});
    }
  };
  execute_into(report, source, subjects, schedule);
  if (!report.complete) throw RunError("nothing was written: " + report.error);
  if (recording.file.entries.empty()) {
    throw RunError("nothing was written: no selected case is supported and safe to run");
  }
  return recording;
}

}  // namespace bagcheck::golden
