#include "engine/ledger.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/investigation.hpp"
#include "engine/tally.hpp"
#include "judge/evidence.hpp"
#include "judge/fallback_rules.hpp"
#include "judge/grouping.hpp"
#include "model/limits.hpp"

namespace bagcheck {
namespace {

/// After this many, further cases of a class are taken to die as well, and are not run.
/// Where some have lived, skipping the rest would hide whatever else is wrong with them.
std::int64_t deaths_to_be_sure(Kind kind, bool any_survivor = false) {
  return kind == Kind::Hang ? 1 : any_survivor ? 300 : 12;
}

}  // namespace

bool Ledger::Deaths::suffice_for(const Finding& finding) const {
  // Deaths by chance or by history mark out no class, but they must not hold the run up for ever.
  const bool certain = finding.symptom.is_death() && finding.example.after.empty();
  const std::int64_t patience = certain ? 1 : 3;
  return crashes >= patience * deaths_to_be_sure(Kind::Crash, certain && any_survivor) ||
         hangs >= patience * deaths_to_be_sure(Kind::Hang);
}

Ledger::Ledger(Backend& backend, LedgerOptions options)
    : backend_(backend), options_(std::move(options)), report_(backend.blank_report()) {
  report_.cases.emplace();
}

void Ledger::check_witnesses() {
  if (backend_.standards.strict) return;
  for (const Expectation& entry : backend_.standards.expectations) {
    if (!entry.witness || entry.has_kind(Kind::Crash)) continue;
    const Trial trial(*entry.witness);
    if (!backend_.supports(trial) || trial.standing().duty == Duty::Disputed) continue;
    const auto outcome = backend_.run_one(trial, backend_.crew.timeout);
    const Standards& standards = backend_.standards;
    if (outcome &&
        compare(trial, *outcome, standards.capabilities, standards.access).discrepancies.empty()) {
      report_.stale.push_back({entry.place, entry.reason, entry.shipped});
    }
  }
}

bool Ledger::keeps_outcome_of(const Trial& trial) const {
  // Where PyTorch itself corrupts memory, a case comes out by luck.
  const auto corrupts = [&](const Expectation& entry) {
    return entry.is_hazard() && entry.when.matches(trial.features());
  };
  return report_.counts.total() < limits::kRecordedCases &&
         std::ranges::none_of(backend_.standards.cpu_deviations, corrupts);
}

Repeat Ledger::repeat(const Observation& observation) {
  // An error has no values that could vary, and each may cost a new worker.
  constexpr int kErrorsWorthRepeating = 16;
  const Trial& trial = observation.trial;
  if (!options_.investigate || !keeps_outcome_of(trial) || backend_.is_hazardous(trial))
    return Repeat::Same;
  if (observation.outcome.status != Status::Raised)
    return repeat_failure(backend_, observation, Crew::Worker::Warm);
  int& repeated = repeated_errors_[{trial.test_case().signature, observation.outcome.phase}];
  if (repeated >= kErrorsWorthRepeating) return Repeat::Same;
  const Repeat result = repeat_failure(backend_, observation, Crew::Worker::Warm);
  repeated = result == Repeat::Same ? repeated + 1 : 0;
  return result;
}

const Finding& Ledger::record_failure(const Observation& observation) {
  const Trial& trial = observation.trial;
  const Assessment& assessment = observation.assessment;
  const bool expected = assessment.grade == Grade::Expected;
  const Repeat again = repeat(observation);
  const Cause cause = expected               ? causes_.of_expected(observation)
                      : options_.investigate ? causes_.of_unexpected(observation, again)
                                             : causes_.as_it_is(observation);
  Finding& finding = report_.findings[cause];
  // What corrupts memory need not do the same thing twice.
  const bool corrupts = expected && assessment.entry->is_hazard() && assessment.entry->seen.empty();
  finding.stable = finding.stable && again == Repeat::Same && !corrupts;
  finding.by_chance |= again == Repeat::OtherSymptoms || corrupts;
  // Values may also differ only from process to process.
  if (finding.count++ == 0 && finding.stable && options_.investigate &&
      observation.outcome.status == Status::Completed) {
    finding.stable = repeat_failure(backend_, observation, Crew::Worker::Fresh) == Repeat::Same;
  }
  if (keeps_outcome_of(trial)) finding.failures.try_emplace(trial.key(), assessment.failure);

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
  if (!trial.test_case().name.empty()) finding.named_cases.insert(trial.test_case().name);
  stopped_ = stopped_ || (options_.is_fatal && options_.is_fatal(finding, observation));
  return finding;
}

void Ledger::record_pass(const Observation& observation) {
  const Trial& trial = observation.trial;
  const Standards& standards = backend_.standards;
  if (keeps_outcome_of(trial)) report_.cases->passed.insert(trial.key());
  if (observation.assessment.grade == Grade::Unspecified) {
    report_.accumulator_losses +=
        loses_to_narrow_sums(trial, observation.outcome, standards.capabilities, standards.access)
            ? 1
            : 0;
    return;
  }
  for (std::size_t index = 0; index < standards.expectations.size(); ++index) {
    report_.expectations[index].passing +=
        standards.expectations[index].when.matches(trial.features()) ? 1 : 0;
  }
  if (observation.reference != nullptr &&
      !compare(trial, *observation.reference, {}).discrepancies.empty()) {
    ++report_.cpu_deviations;
  }
}

void Ledger::record(const Observation& observation) {
  const Trial& trial = observation.trial;
  if (options_.observer) options_.observer(backend_, observation);
  Grade grade = observation.assessment.grade;
  if (grade == Grade::Failed || grade == Grade::Expected) {
    grade = record_failure(observation).expected ? Grade::Expected : Grade::Failed;
  } else {
    record_pass(observation);
  }
  for (auto& [cause, deaths] : deaths_) {
    const Finding& finding = report_.findings[cause];
    deaths.any_survivor |= !observation.outcome.died() && trial.standing().has_results() &&
                           finding.example.signature == trial.test_case().signature &&
                           finding.scope.matches(trial.features());
  }
  if (trial.standing().duty == Duty::Disputed && !trial.test_case().name.empty()) {
    report_.disputed[trial.test_case().name] = observation_of(observation.outcome);
  }
  tally(report_, backend_, trial, grade, &observation.outcome);
}

void Ledger::record_unsupported(const Trial& trial) {
  if (backend_.excludes(trial)) {
    if (keeps_outcome_of(trial)) report_.cases->excluded.insert(trial.key());
  } else if (trial.test_case().skipped_rows > 0) {
    report_.notices.emplace_back(
        "a case with a huge table was skipped: there is not enough free memory");
  }
  tally(report_, backend_, trial, Grade::Unsupported, nullptr);
}

std::optional<Ledger::Cause> Ledger::presumed_cause(const Trial& trial) const {
  const bool named = !trial.test_case().name.empty();
  if (!options_.investigate) return std::nullopt;
  if (const auto known = hazards_.find(backend_.standards.hazard_of(trial));
      known != hazards_.end()) {
    const auto [cause, failures] = known->second;
    const Kind kind = report_.findings[cause].symptom.kind;
    const bool any_survivor =
        !known->first->seen.passed.empty() && !known->first->seen.has(trial.key());
    if (failures >= deaths_to_be_sure(kind, any_survivor) && (!named || kind == Kind::Hang))
      return cause;
  }
  for (const auto& [cause, deaths] : deaths_) {
    const Finding& finding = report_.findings[cause];
    if (deaths.suffice_for(finding) && finding.example.signature == trial.test_case().signature &&
        finding.scope.matches(trial.features())) {
      return cause;
    }
  }
  return std::nullopt;
}

void Ledger::record_presumed(const Trial& trial) {
  Finding& finding = report_.findings[*presumed_cause(trial)];
  ++finding.count;
  ++finding.not_run;
  tally(report_, backend_, trial, finding.expected ? Grade::Expected : Grade::Failed, nullptr);
}

BackendReport Ledger::finish() && {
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
    finding.repro = repro_command(finding, report_.selector, backend_.standards.strict);
    if (!finding.expected && options_.investigate) add_trace(backend_, finding);
  }
  if (report_.counts.total() > limits::kRecordedCases) {
    report_.notices.push_back(fmt::format(
        "only the first {} cases are kept one by one for the gate", limits::kRecordedCases));
  }
  report_.fallback_rules = fallback_rules(report_.execution);
  if (const std::string& outage = backend_.reference->outage(); !outage.empty()) {
    report_.notices.push_back("the oracle judged alone, as the CPU reference was out of service: " +
                              outage);
  }
  return std::move(report_);
}

}  // namespace bagcheck
