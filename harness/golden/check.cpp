#include "golden/check.hpp"

#include <fmt/format.h>

#include <deque>

#include "gate/fallback_rules.hpp"
#include "golden/case_judge.hpp"
#include "golden/record.hpp"
#include "judge/evidence.hpp"
#include "query/inference.hpp"
#include "run/restart_budget.hpp"
#include "run/tally.hpp"
#include "support/text.hpp"
#include "triage/investigation.hpp"

namespace bagcheck::golden {
namespace {

/// The cases of one finding, which differ in one way. The finding shows the smallest.
struct Cluster {
  std::vector<Features> members{};
  std::string shown_id{};
  std::vector<std::string> ids{};
};

/// It matches all the members. A term has to rule out a good part of the cases that agree.
Condition condition_of(const Cluster& cluster, std::span<const Features> agreeing) {
  std::vector<Example> examples;
  examples.reserve(cluster.members.size() + agreeing.size());
  for (const Features& each : cluster.members) examples.push_back({each, 1e9});
  const double weight = -kTermCost * std::min(2.0, 20 / static_cast<double>(agreeing.size()));
  for (const Features& each : agreeing) examples.push_back({each, weight});
  return infer_condition(cluster.members.front(), examples);
}

Evidence evidence_of(const GoldenCase& stored_case, const Observation& observation,
                     const std::vector<Difference>& found) {
  const Outcome* cpu = observation.reference();
  Evidence evidence{"as stored: " + status_words(stored_case.snapshot),
                    cpu != nullptr ? outcome_words(*cpu) : "did not run",
                    outcome_words(observation.outcome)};
  for (const Difference& difference : found) {
    if (difference.elements) evidence.tensors.push_back(*difference.elements);
  }
  add_error(observation.outcome, evidence);
  return evidence;
}

/// Compares one backend with the entries. The cases arrive in the order of the cases.
class Checker final : public Recorder {
 public:
  Checker(Backend& backend, const File& file, const CheckPlan& plan)
      : backend_(backend),
        file_(file),
        plan_(plan),
        report_(backend.blank_report()),
        judge_(backend, file, plan.match) {
    // Expectations apply here too, but the cases that they cover are not counted.
    report_.expectations.clear();
  }

  void record(const Observation& first) override {
    const PreparedCase& prepared = first.prepared;
    const GoldenCase& stored_case = file_.cases[next_++];
    const Observation observation = judge_.settle(stored_case, first);
    const CaseChange change = judge_.change_of(stored_case, observation);
    std::optional<std::size_t> cause;
    Grade grade = Grade::Passed;
    if (!change.differences.empty()) {
      grade = change.expectation != nullptr ? Grade::Expected : Grade::Failed;
      cause = add(stored_case, observation, change);
    } else if (is_incomparable(prepared, file_.traits, traits_of(backend_)) ||
               (prepared.validity().requirement == Requirement::Open &&
                plan_.match == Match::Bounded)) {
      grade = Grade::Unspecified;
    } else {
      agreeing_[prepared.test_case().signature].push_back(prepared.features());
      still_wrong_ += observation.assessment.discrepancies.empty() ? 0 : 1;
    }
    restarts_.note(observation, cause);
    tally(report_, backend_, prepared, grade, &observation.outcome);
  }

  /// A capability that worked when the file was recorded is required.
  void record_declined(const Observation& observation) override {
    const bool worked = judge_.is_same_backend() && !observation.assessment.failure.empty();
    worked ? record(observation) : record_unsupported(observation.prepared);
  }

  void record_unsupported(const PreparedCase& prepared) override {
    const GoldenCase& stored_case = file_.cases[next_++];
    // Release 0.1.0 ran PyTorch's own kernel in place of a missing one.
    const bool ran_pytorchs_kernel = !file_.provenance && backend_.lacks_operator(prepared);
    (backend_.excludes(prepared) && judge_.is_same_backend() && !ran_pytorchs_kernel ? lost_
                                                                                     : skipped_)
        .push_back(stored_case.id);
    tally(report_, backend_, prepared, Grade::Unsupported, nullptr);
  }

  bool presumes(const PreparedCase& prepared) const override {
    return restarts_.presumed_cause(prepared).has_value();
  }

  void record_presumed(const PreparedCase& prepared) override {
    ++next_;
    Finding& finding = report_.findings[*restarts_.presumed_cause(prepared)];
    ++finding.count;
    ++finding.not_run;
    tally(report_, backend_, prepared, finding.expected ? Grade::Expected : Grade::Failed, nullptr);
  }

  bool wants_to_stop() const override {
    return plan_.fail_fast && report_.counts[Grade::Failed] > 0;
  }

  BackendReport finish() && {
    for (std::size_t index = 0; Cluster& cluster : clusters_)
      complete(report_.findings[index++], cluster);
    add_fallback_rules(report_);
    report_.notices.push_back(fmt::format("held against {} ({}): \"wrong\" means other than stored",
                                          printable(plan_.path), file_.origin()));
    if (still_wrong_ > 0) {
      report_.notices.push_back(
          fmt::format("as stored, but wrong by the oracle, in {}", counted(still_wrong_, "case")));
    }
    if (file_.traits.access == ValueAccess::ShapesOnly ||
        backend_.rules.access == ValueAccess::ShapesOnly) {
      report_.notices.emplace_back("no values were compared, as one side has only shapes");
    }
    if (!lost_.empty()) {
      note_lost_coverage(report_,
                         fmt::format("the profile now excludes {} of the golden file: {}",
                                     counted(std::ssize(lost_), "case"), first_few(lost_)),
                         plan_.lost_coverage);
    }
    if (!skipped_.empty()) {
      report_.notices.push_back(fmt::format("{} of the golden file did not run here: {}",
                                            counted(std::ssize(skipped_), "case"),
                                            first_few(skipped_)));
    }
    return std::move(report_);
  }

 private:
  std::size_t cause_of(const Observation& observation, const CaseChange& change) {
    const Symptom& symptom = change.differences.front().symptom;
    const auto [position, is_first] = positions_.try_emplace(
        {observation.prepared.test_case().signature, symptom, change.expectation, change.is_fix},
        clusters_.size());
    if (!is_first) return position->second;
    clusters_.emplace_back();
    Finding& finding = report_.findings.emplace_back();
    finding.symptom = symptom;
    finding.fix = change.is_fix;
    if (change.expectation != nullptr) {
      finding.trigger = finding.scope = change.expectation->when;
      mark_expected(finding, *change.expectation, observation.assessment.inherited);
    }
    return position->second;
  }

  std::size_t add(const GoldenCase& stored_case, const Observation& observation,
                  const CaseChange& change) {
    const std::vector<Difference>& found = change.differences;
    const std::size_t cause = cause_of(observation, change);
    Cluster& cluster = clusters_[cause];
    Finding& finding = report_.findings[cause];
    cluster.ids.push_back(stored_case.id);
    cluster.members.push_back(observation.prepared.features());
    for (const Difference& other : std::span(found).subspan(1)) {
      finding.also.insert(other.symptom.kind);
    }
    if (!stored_case.test_case.name.empty()) finding.named_cases.insert(stored_case.test_case.name);
    if (finding.count++ > 0 &&
        element_count(stored_case.test_case) >= element_count(finding.example)) {
      return cause;
    }
    cluster.shown_id = stored_case.id;
    finding.example = stored_case.test_case;
    finding.features = observation.prepared.features();
    finding.evidence = evidence_of(stored_case, observation, found);
    finding.log = observation.outcome.log;
    finding.detail =
        fmt::format("case {}: {}", shortened(stored_case.id, 80), found.front().detail);
    if (change.is_fix) {
      finding.detail += "; the oracle finds it right now";
    } else if (observation.outcome.status != Status::Completed) {
      finding.detail += "; " + shortened(trimmed(observation.outcome.message), 160);
    }
    return cause;
  }

  std::string with_backend(const std::string& command) const {
    return command + " " + shell_words(report_.selector);
  }

  std::string record_command() const {
    const std::vector<std::string> seed = {"--seed", std::to_string(file_.seed)};
    return with_backend("bagcheck golden record --out " + shell_word(plan_.path)) + " " +
           shell_words(file_.provenance ? file_.provenance->flags : seed);
  }

  void complete(Finding& finding, Cluster& cluster) {
    if (!finding.expected) {
      finding.trigger = condition_of(cluster, agreeing_[finding.example.signature]);
      add_trace(backend_, finding);
    }
    finding.scope = finding.trigger;
    finding.id =
        finding_id(finding.op(), finding.symptom, finding.trigger) + (finding.fix ? "+fixed" : "");
    std::erase(cluster.ids, cluster.shown_id);
    if (!cluster.ids.empty()) finding.detail += "; also in " + first_few(cluster.ids);
    finding.repro = with_backend(fmt::format("bagcheck golden check --golden {} --case {}",
                                             shell_word(plan_.path), shell_word(cluster.shown_id)));
    if (plan_.match == Match::Exact) finding.repro += " --exact";
    if (backend_.rules.strict || finding.expected) finding.repro += " --strict";
    if (finding.fix) finding.accept = record_command();
  }

  Backend& backend_;
  const File& file_;
  const CheckPlan& plan_;
  BackendReport report_;
  CaseJudge judge_;
  RestartBudget restarts_{backend_, report_.findings, &judge_.record()};
  std::size_t next_ = 0;
  /// One for each finding.
  std::vector<Cluster> clusters_;
  std::map<std::tuple<const Signature*, Symptom, const Expectation*, bool>, std::size_t> positions_;
  std::map<const Signature*, std::vector<Features>> agreeing_;
  std::int64_t still_wrong_ = 0;
  /// The ids of the cases that did not run: those that fail the check, and those that do not.
  std::vector<std::string> lost_;
  std::vector<std::string> skipped_;
};

}  // namespace

Report check(Session& session, const File& file, const CheckPlan& plan) {
  Report report = begin_report(session);
  report.selection = {.seed = file.seed, .source = Source::Named};
  std::deque<Checker> checkers;
  std::vector<BackendUnderTest> backends_under_test;
  backends_under_test.reserve(session.backends.size());
  for (const auto& backend : session.backends) {
    backends_under_test.push_back({backend.get(), &checkers.emplace_back(*backend, file, plan)});
  }
  std::vector<Case> cases(file.cases.size());
  std::ranges::transform(file.cases, cases.begin(), &GoldenCase::test_case);
  CaseSource source(std::move(cases));
  Schedule schedule{session.batch_size()};
  Progress progress;
  schedule.on_batch = [&](const Batch& batch, std::size_t recorded) {
    progress = {batch.progress.value_or(0), progress.cases + static_cast<std::int64_t>(recorded)};
    if (plan.on_progress) plan.on_progress(progress);
  };
  execute_into(report, source, backends_under_test, schedule);
  for (Checker& checker : checkers) report.backends.push_back(std::move(checker).finish());
  conclude(report);
  return report;
}

}  // namespace bagcheck::golden
