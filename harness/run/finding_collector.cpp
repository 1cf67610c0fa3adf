#include "run/finding_collector.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "gate/fallback_rules.hpp"
#include "judge/evidence.hpp"
#include "query/condition_text.hpp"
#include "run/tally.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"
#include "triage/grouping.hpp"
#include "triage/investigation.hpp"

namespace bagcheck {
namespace {

/// After this many, further cases of a class are taken to die as well, and are not run.
/// Where some have lived, skipping the rest would hide whatever else is wrong with them.
std::int64_t deaths_to_be_sure(Kind kind, bool any_survivor = false) {
  return kind == Kind::Hang ? 1 : any_survivor ? 300 : 12;
}

}  // namespace

bool FindingCollector::Deaths::suffice_for(const Finding& finding) const {
  // Deaths by chance or by history mark out no class, but they must not hold the run up for ever.
  const bool certain = finding.symptom.is_death() && finding.example.after.empty();
  const std::int64_t patience = certain ? 1 : 3;
  return crashes >= patience * deaths_to_be_sure(Kind::Crash, certain && any_survivor) ||
         hangs >= patience * deaths_to_be_sure(Kind::Hang);
}

FindingCollector::FindingCollector(Backend& backend, CollectorOptions options)
    : backend_(backend), options_(std::move(options)), report_(backend.blank_report()) {
  report_.cases.emplace();
}

std::int64_t FindingCollector::check_witnesses() {
  if (backend_.rules.strict) return 0;
  const auto deadline = backend_.after_share_of_time_left(0.2);
  std::int64_t left_out = 0;
  for (const Expectation& entry : backend_.rules.expectations) {
    if (!entry.witness || entry.has_kind(Kind::Crash)) continue;
    const PreparedCase prepared(*entry.witness);
    if (!backend_.supports(prepared) || prepared.validity().requirement == Requirement::Disputed)
      continue;
    if (prepared.call().python != protocol::PythonUse::None) {
      waiting_witnesses_.push_back(&entry);
    } else if (Clock::now() < deadline) {
      check_witness(entry, prepared);
    } else {
      ++left_out;
    }
  }
  return left_out;
}

void FindingCollector::check_witness(const Expectation& entry, const PreparedCase& witness) {
  const auto outcome = backend_.run_one(witness, backend_.workers.timeout);
  const JudgingRules& rules = backend_.rules;
  if (outcome && !outcome->unavailable &&
      compare(witness, *outcome, rules.capabilities, rules.access).discrepancies.empty()) {
    report_.stale.push_back({entry.place, entry.reason, entry.shipped});
  }
}

void FindingCollector::check_waiting_witnesses(const PreparedCase& prepared) {
  std::erase_if(waiting_witnesses_, [&](const Expectation* entry) {
    if (!entry->when.matches(prepared.features()) || backend_.is_out_of_time()) return false;
    check_witness(*entry, PreparedCase(*entry->witness));
    return true;
  });
}

bool FindingCollector::keeps_outcome_of(const PreparedCase& prepared) const {
  // Where PyTorch itself corrupts memory, a case comes out by luck.
  const auto corrupts = [&](const Expectation& entry) {
    return entry.is_hazard() && entry.when.matches(prepared.features());
  };
  return report_.counts.total() < limits::kRecordedCases &&
         std::ranges::none_of(backend_.rules.cpu_deviations, corrupts);
}

Repeat FindingCollector::repeat(const Observation& observation) {
  // An error has no values that could vary, and each may cost a new worker.
  constexpr int kErrorsWorthRepeating = 16;
  const PreparedCase& prepared = observation.prepared;
  if (!options_.investigate || !keeps_outcome_of(prepared) || backend_.is_hazardous(prepared) ||
      backend_.is_out_of_time())
    return Repeat::Same;
  if (observation.outcome.status != Status::Raised)
    return repeat_failure(backend_, observation, WorkerPool::Worker::Warm);
  int& repeated = repeated_errors_[{prepared.test_case().signature, observation.outcome.phase}];
  if (repeated >= kErrorsWorthRepeating) return Repeat::Same;
  const Repeat result = repeat_failure(backend_, observation, WorkerPool::Worker::Warm);
  repeated = result == Repeat::Same ? repeated + 1 : 0;
  return result;
}

const Finding& FindingCollector::record_failure(const Observation& observation) {
  const PreparedCase& prepared = observation.prepared;
  const Assessment& assessment = observation.assessment;
  const bool expected = assessment.grade == Grade::Expected;
  const Repeat again = repeat(observation);
  const Cause cause = expected               ? causes_.of_expected(observation)
                      : options_.investigate ? causes_.of_unexpected(observation, again)
                                             : causes_.as_it_is(observation);
  Finding& finding = report_.findings[cause];
  // What corrupts memory need not do the same thing twice.
  const bool corrupts = expected && assessment.entry->is_hazard() && assessment.entry->seen.empty();
  const bool by_luck = corrupts || finding.symptom.kind == Kind::Nondeterministic;
  finding.stable = finding.stable && again == Repeat::Same && !by_luck;
  finding.by_chance |= again == Repeat::OtherSymptoms || by_luck;
  // Values may also differ only from process to process, unless they are the CPU's.
  if (finding.count++ == 0 && finding.stable && options_.investigate && !assessment.inherited &&
      !backend_.is_out_of_time() && observation.outcome.status == Status::Completed) {
    finding.stable =
        repeat_failure(backend_, observation, WorkerPool::Worker::Fresh) == Repeat::Same;
  }
  if (keeps_outcome_of(prepared)) finding.failures.try_emplace(prepared.key(), assessment.failure);

  if (expected && assessment.entry->is_hazard()) {
    auto& [latest, failures] = hazards_[assessment.entry];
    latest = cause;
    ++failures;
  }
  if (observation.outcome.died() && !expected) {
    Deaths& deaths = deaths_[cause];
    ++(observation.outcome.status == Status::Hung ? deaths.hangs : deaths.crashes);
  }
  for (const Discrepancy& discrepancy : assessment.discrepancies) {
    if (discrepancy.symptom != finding.symptom) finding.also.insert(discrepancy.symptom.kind);
  }
  if (!prepared.test_case().name.empty()) finding.named_cases.insert(prepared.test_case().name);
  stopped_ = stopped_ || (options_.is_fatal && options_.is_fatal(finding, observation));
  return finding;
}

void FindingCollector::record_pass(const Observation& observation) {
  const PreparedCase& prepared = observation.prepared;
  const JudgingRules& rules = backend_.rules;
  if (keeps_outcome_of(prepared)) report_.cases->passed.insert(prepared.key());
  if (prepared.validity().requirement == Requirement::Refuse &&
      (observation.outcome.poisoned_device || observation.outcome.aborted)) {
    fatal_refusals_.emplace(prepared.test_case().signature, prepared.validity().broken_rule.name());
  }
  if (observation.assessment.grade == Grade::Unspecified) {
    report_.accumulator_losses +=
        fails_with_float32_sums(prepared, observation.outcome, rules.capabilities, rules.access)
            ? 1
            : 0;
    return;
  }
  for (std::size_t index = 0; index < rules.expectations.size(); ++index) {
    const Expectation& entry = rules.expectations[index];
    report_.expectations[index].passing +=
        entry.when.matches(prepared.features()) && rules.concerns(entry, prepared) ? 1 : 0;
  }
  if (observation.reference != nullptr &&
      !compare(prepared, *observation.reference, {}).discrepancies.empty()) {
    ++report_.cpu_deviations;
  }
}

void FindingCollector::record(const Observation& observation) {
  const PreparedCase& prepared = observation.prepared;
  if (options_.observer) options_.observer(backend_, observation);
  for (const std::string& notice : observation.assessment.notices) note(notice);
  note_poisoning_bugs(observation);
  Grade grade = observation.assessment.grade;
  if (grade == Grade::Failed || grade == Grade::Expected) {
    grade = record_failure(observation).expected ? Grade::Expected : Grade::Failed;
  } else {
    record_pass(observation);
  }
  for (auto& [cause, deaths] : deaths_) {
    const Finding& finding = report_.findings[cause];
    deaths.any_survivor |= !observation.outcome.died() && prepared.validity().has_results() &&
                           finding.example.signature == prepared.test_case().signature &&
                           finding.scope.matches(prepared.features());
  }
  if (prepared.validity().requirement == Requirement::Disputed &&
      !prepared.test_case().name.empty()) {
    report_.disputed[prepared.test_case().name] = observation_of(observation.outcome);
  }
  tally(report_, backend_, prepared, grade, &observation.outcome);
  if (prepared.call().python != protocol::PythonUse::None) check_waiting_witnesses(prepared);
}

void FindingCollector::note_poisoning_bugs(const Observation& observation) {
  const PreparedCase& prepared = observation.prepared;
  if (!observation.outcome.poisoned_device || !needs_python(prepared.test_case()) ||
      observation.assessment.grade == Grade::Failed) {
    return;
  }
  for (const Expectation& entry : backend_.rules.cpu_deviations) {
    if (entry.in_frontend && entry.has_kind(Kind::UnexpectedError) &&
        entry.when.matches(prepared.features()))
      poisoning_bugs_.insert(&entry);
  }
}

void FindingCollector::note(const std::string& notice) {
  if (std::ranges::count(report_.notices, notice) == 0) report_.notices.push_back(notice);
}

void FindingCollector::record_declined(const Observation& observation) {
  const PreparedCase& prepared = observation.prepared;
  if (options_.observer) options_.observer(backend_, observation);
  for (const std::string& notice : observation.assessment.notices) note(notice);
  note_poisoning_bugs(observation);
  tally(report_, backend_, prepared, Grade::Unsupported, nullptr);
}

void FindingCollector::record_unsupported(const PreparedCase& prepared) {
  if (backend_.excludes(prepared)) {
    if (keeps_outcome_of(prepared)) report_.cases->excluded.insert(prepared.key());
    if (backend_.lacks_operator(prepared) && backend_.claims(prepared)) {
      note(missing_operator_notice(prepared.test_case().called().name));
    }
  } else if (has_tensor_files(prepared.test_case()) && prepared.is_large()) {
    note(too_large_notice(prepared));
  } else if (prepared.is_large() || prepared.is_huge()) {
    note(
        "a case with a huge table was skipped: there is not enough free memory on the host or the "
        "device");
  }
  tally(report_, backend_, prepared, Grade::Unsupported, nullptr);
}

std::optional<FindingCollector::Cause> FindingCollector::presumed_cause(
    const PreparedCase& prepared) const {
  const bool named = !prepared.test_case().name.empty();
  if (!options_.investigate) return std::nullopt;
  if (const auto known = hazards_.find(backend_.rules.hazard_of(prepared));
      known != hazards_.end()) {
    const auto [cause, failures] = known->second;
    const Kind kind = report_.findings[cause].symptom.kind;
    const bool any_survivor =
        !known->first->seen.passed.empty() && !known->first->seen.has(prepared.key());
    if (failures >= deaths_to_be_sure(kind, any_survivor) && (!named || kind == Kind::Hang))
      return cause;
  }
  for (const auto& [cause, deaths] : deaths_) {
    const Finding& finding = report_.findings[cause];
    if (deaths.suffice_for(finding) &&
        finding.example.signature == prepared.test_case().signature &&
        finding.scope.matches(prepared.features())) {
      return cause;
    }
  }
  return std::nullopt;
}

bool FindingCollector::repeats_fatal_refusal(const PreparedCase& prepared) const {
  if (!options_.investigate || options_.always_run.contains(prepared.key())) return false;
  const auto has_bug = [&](const Expectation* entry) {
    return needs_python(prepared.test_case()) && entry->when.matches(prepared.features());
  };
  return std::ranges::any_of(poisoning_bugs_, has_bug) ||
         fatal_refusals_.contains(
             {prepared.test_case().signature, prepared.validity().broken_rule.name()});
}

void FindingCollector::record_presumed(const PreparedCase& prepared) {
  if (repeats_fatal_refusal(prepared)) {
    ++skipped_refusals_;
    return tally(report_, backend_, prepared, Grade::Unspecified, nullptr);
  }
  Finding& finding = report_.findings[*presumed_cause(prepared)];
  ++finding.count;
  ++finding.not_run;
  tally(report_, backend_, prepared, finding.expected ? Grade::Expected : Grade::Failed, nullptr);
}

BackendReport FindingCollector::finish() && {
  for (Finding& finding : report_.findings) {
    // A case can come up twice. If it passed once, it does not always fail.
    for (const auto& [key, failure] : finding.failures) {
      if (report_.cases->passed.erase(key) == 0) continue;
      finding.stable = false;
      finding.by_chance = true;
    }
    const auto use =
        std::ranges::find(report_.expectations, finding.expectation, &ExpectationUse::id);
    if (use != report_.expectations.end()) use->excused += finding.count;
  }
  fold_findings(report_.findings);
  std::erase_if(report_.findings, [](const Finding& finding) { return finding.count == 0; });
  for (Finding& finding : report_.findings) {
    finding.repro = repro_command(finding, report_.selector, backend_.rules.strict);
    if (!finding.expected && options_.investigate) add_trace(backend_, finding);
  }
  if (report_.counts.total() > limits::kRecordedCases) {
    report_.notices.push_back(fmt::format(
        "only the first {} cases are kept one by one for the gate", limits::kRecordedCases));
  }
  if (skipped_refusals_ > 0) {
    report_.notices.push_back(fmt::format(
        "a refusal leaves the device unusable, so one case of each such rule and operator is "
        "enough: {} did not run, and count as unspecified",
        counted(skipped_refusals_, "more case")));
  }
  report_.fallback_rules = fallback_rules(report_.execution);
  if (const std::string& outage = backend_.reference->outage(); !outage.empty()) {
    report_.notices.push_back("the oracle judged alone, as the CPU reference was out of service: " +
                              outage);
  }
  return std::move(report_);
}

}  // namespace bagcheck
