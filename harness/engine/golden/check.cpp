#include "engine/golden/check.hpp"

#include <fmt/format.h>

#include <deque>

#include "engine/golden/grouping.hpp"
#include "engine/golden/record.hpp"
#include "engine/tally.hpp"
#include "engine/trigger.hpp"
#include "judge/fallback_rules.hpp"
#include "model/text.hpp"

namespace bagcheck::golden {
namespace {

/// The cases that differ in one way. The finding shows the smallest.
struct Cluster {
  Finding finding;
  std::string shown_id;
  std::vector<std::string> ids;
};

Evidence evidence_of(const Entry& entry, const Observation& observation,
                     const std::vector<Difference>& found) {
  const Outcome* cpu = observation.reference;
  Evidence evidence{"as stored: " + status_words(entry.snapshot),
                    cpu != nullptr ? outcome_words(*cpu) : "did not run",
                    outcome_words(observation.outcome)};
  for (const Difference& difference : found) {
    if (difference.elements) evidence.tensors.push_back(*difference.elements);
  }
  return evidence;
}

/// Holds one backend against the entries, whose cases come to it in their order.
class Checker final : public Recorder {
 public:
  Checker(const Backend& backend, const File& file, const CheckPlan& plan)
      : backend_(backend), file_(file), plan_(plan), report_(backend.blank_report()) {}

  void record(const Observation& observation) override {
    const Trial& trial = observation.trial;
    const Entry& entry = file_.entries[next_++];
    const Snapshot now = snapshot_of(trial, observation.outcome);
    const Traits traits = traits_of(backend_);
    const std::vector<Difference> found =
        differences(trial, {entry.snapshot, file_.traits}, {now, traits}, plan_.match);
    Grade grade = Grade::Passed;
    if (!found.empty()) {
      grade = observation.assessment.grade == Grade::Expected ? Grade::Expected : Grade::Failed;
      add(entry, observation, found);
    } else if (is_incomparable(trial, file_.traits, traits) ||
               (trial.standing().duty == Duty::Open && plan_.match == Match::Bounded)) {
      grade = Grade::Unspecified;
    } else {
      agreeing_[trial.test_case().signature].push_back(trial.features());
      still_wrong_ += observation.assessment.discrepancies.empty() ? 0 : 1;
    }
    tally(report_, backend_, trial, grade, &observation.outcome);
  }

  void record_unsupported(const Trial& trial) override {
    ++next_;
    tally(report_, backend_, trial, Grade::Unsupported, nullptr);
  }

  bool wants_to_stop() const override {
    return plan_.fail_fast && report_.counts[Grade::Failed] > 0;
  }

  BackendReport finish() && {
    for (Cluster& cluster : clusters_) report_.findings.push_back(completed(std::move(cluster)));
    report_.fallback_rules = fallback_rules(report_.execution);
    report_.notices.push_back(fmt::format("held against {} ({}): \"wrong\" means other than stored",
                                          printable(plan_.path), file_.origin()));
    if (still_wrong_ > 0) {
      report_.notices.push_back(
          fmt::format("as stored, but wrong by the oracle, in {}", counted(still_wrong_, "case")));
    }
    if (file_.traits.access == ValueAccess::ShapesOnly ||
        backend_.standards.access == ValueAccess::ShapesOnly) {
      report_.notices.emplace_back("no values were compared, as one side has only shapes");
    }
    return std::move(report_);
  }

 private:
  Cluster& cluster_for(const Observation& observation, const Symptom& symptom) {
    const Assessment& assessment = observation.assessment;
    const Expectation* excuse = assessment.grade == Grade::Expected ? assessment.entry : nullptr;
    const auto [position, is_first] = positions_.try_emplace(
        {observation.trial.test_case().signature, symptom, excuse}, clusters_.size());
    if (!is_first) return clusters_[position->second];
    Finding& finding = clusters_.emplace_back().finding;
    finding.symptom = symptom;
    finding.scope = unusual_features(observation.trial.features());
    if (excuse != nullptr) {
      finding.trigger = excuse->when;
      finding.expected = true;
      finding.inherited = assessment.inherited;
      finding.reason = excuse->reason;
      finding.link = excuse->link;
    }
    return clusters_.back();
  }

  void add(const Entry& entry, const Observation& observation,
           const std::vector<Difference>& found) {
    Cluster& cluster = cluster_for(observation, found.front().symptom);
    Finding& finding = cluster.finding;
    cluster.ids.push_back(entry.id);
    finding.scope.cover(observation.trial.features());
    for (const Difference& other : std::span(found).subspan(1)) {
      finding.also.insert(other.symptom.kind);
    }
    if (!entry.test_case.name.empty()) finding.named_cases.insert(entry.test_case.name);
    if (finding.count++ > 0 && element_count(entry.test_case) >= element_count(finding.example)) {
      return;
    }
    cluster.shown_id = entry.id;
    finding.example = entry.test_case;
    finding.features = observation.trial.features();
    finding.evidence = evidence_of(entry, observation, found);
    finding.log = observation.outcome.log;
    finding.detail = fmt::format("case {}: {}", shortened(entry.id, 80), found.front().detail);
    if (observation.assessment.grade == Grade::Passed && plan_.match == Match::Bounded) {
      finding.detail += "; the oracle finds it right now";
    } else if (observation.outcome.status != Status::Completed) {
      finding.detail += "; " + shortened(trimmed(observation.outcome.message), 160);
    }
  }

  Finding completed(Cluster cluster) {
    Finding& finding = cluster.finding;
    if (!finding.expected) {
      finding.trigger = telling_terms(finding.scope, agreeing_[finding.example.signature]);
    }
    finding.scope = finding.trigger;
    finding.id = finding_id(finding.op(), finding.symptom, finding.trigger);
    std::erase(cluster.ids, cluster.shown_id);
    if (!cluster.ids.empty()) finding.detail += "; also in " + some_of(cluster.ids);
    finding.repro = fmt::format("bagcheck golden check --golden {} --case {}",
                                shell_word(plan_.path), shell_word(cluster.shown_id));
    for (const std::string& word : report_.selector) finding.repro += " " + shell_word(word);
    if (plan_.match == Match::Exact) finding.repro += " --exact";
    if (backend_.standards.strict || finding.expected) finding.repro += " --strict";
    return std::move(finding);
  }

  const Backend& backend_;
  const File& file_;
  const CheckPlan& plan_;
  BackendReport report_;
  std::size_t next_ = 0;
  std::vector<Cluster> clusters_;
  std::map<std::tuple<const Signature*, Symptom, const Expectation*>, std::size_t> positions_;
  std::map<const Signature*, std::vector<Features>> agreeing_;
  std::int64_t still_wrong_ = 0;
};

}  // namespace

Report check(Session& session, const File& file, const CheckPlan& plan) {
  Report report = begin_report(session);
  report.selection = {.seed = file.seed, .source = Source::Named};
  std::deque<Checker> checkers;
  std::vector<Subject> subjects;
  subjects.reserve(session.backends.size());
  for (const auto& backend : session.backends) {
    subjects.push_back({backend.get(), &checkers.emplace_back(*backend, file, plan)});
  }
  std::vector<Case> cases(file.entries.size());
  std::ranges::transform(file.entries, cases.begin(), &Entry::test_case);
  CaseSource source(std::move(cases));
  Schedule schedule{session.batch_size()};
  Progress progress;
  schedule.on_batch = [&](const Batch& batch) {
    progress = {batch.progress.value_or(0), progress.cases + std::ssize(batch.trials)};
    if (plan.on_progress) plan.on_progress(progress);
  };
  execute_into(report, source, subjects, schedule);
  for (Checker& checker : checkers) report.backends.push_back(std::move(checker).finish());
  conclude(report);
  return report;
}

}  // namespace bagcheck::golden
