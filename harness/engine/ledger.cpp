#include "engine/ledger.hpp"

#include <nlohmann/json.hpp>

#include "engine/investigation.hpp"
#include "engine/probe.hpp"
#include "engine/tally.hpp"
#include "engine/trigger.hpp"
#include "judge/evidence.hpp"
#include "judge/fallback_rules.hpp"
#include "judge/merge.hpp"
#include "model/text.hpp"

namespace bagcheck {
namespace {

/// After this many, further cases of a class are taken to die as well, and are not run.
std::int64_t deaths_to_be_sure(Kind kind) { return kind == Kind::Hang ? 1 : 12; }

/// Of one symptom. Past this, a backend is too broken for one more cause to be news.
int most_investigations(const Symptom& symptom) {
  return symptom.kind == Kind::Hang ? 2 : symptom.is_death() ? 8 : 24;
}

std::int64_t unmet_terms(const Condition& condition, const Features& features) {
  return std::ranges::count_if(
      condition.terms(), [&](const Term& term) { return !term.allows(features[term.feature]); });
}

void mark_expected(Finding& finding, const Expectation& entry, bool inherited) {
  finding.expected = true;
  finding.inherited = inherited;
  finding.reason = entry.reason;
  finding.link = entry.link;
}

}  // namespace

bool Ledger::Deaths::suffice_for(const Finding& finding) const {
  // Deaths by chance or by history mark out no class, but they must not hold the run up for ever.
  const bool certain = finding.symptom.is_death() && finding.example.after.empty();
  const std::int64_t patience = certain ? 1 : 3;
  return crashes >= patience * deaths_to_be_sure(Kind::Crash) ||
         hangs >= patience * deaths_to_be_sure(Kind::Hang);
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

Ledger::Cause Ledger::add(Finding finding) {
  const auto same = std::ranges::find_if(report_.findings, [&](const Finding& known) {
    return known.id == finding.id && known.expected == finding.expected;
  });
  const auto cause = static_cast<Cause>(same - report_.findings.begin());
  if (same == report_.findings.end()) {
    report_.findings.push_back(std::move(finding));
  } else {
    same->absorb(finding);
  }
  return cause;
}

Ledger::Cause Ledger::expected_cause(const Observation& observation) {
  const Assessment& assessment = observation.assessment;
  const Case& test_case = observation.trial.test_case();
  const auto described = [&] {
    Finding finding = describe_failure(backend_, observation, assessment.entry->when);
    mark_expected(finding, *assessment.entry, assessment.inherited);
    return finding;
  };
  const auto [known, is_first] = expected_.try_emplace(
      {assessment.entry, test_case.signature, assessment.discrepancies.front().symptom});
  if (is_first) known->second = add(described());
  // Known faults are not shrunk, so the smallest case that came up stands for them.
  Finding& finding = report_.findings[known->second];
  if (element_count(test_case) < element_count(finding.example)) {
    Finding smaller = described();
    smaller.absorb(finding);
    finding = std::move(smaller);
  }
  if (assessment.entry->is_hazard()) {
    auto& [cause, failures] = hazards_[assessment.entry];
    cause = known->second;
    ++failures;
  }
  return known->second;
}

std::optional<Ledger::Cause> Ledger::known_cause(const Observation& observation) {
  const Trial& trial = observation.trial;
  const Symptom& symptom = observation.assessment.discrepancies.front().symptom;
  std::optional<Cause> nearest;
  std::optional<Cause> flaky;
  for (Cause cause = 0; cause < report_.findings.size(); ++cause) {
    const Finding& finding = report_.findings[cause];
    if (finding.example.signature != trial.test_case().signature) continue;
    if (finding.symptom == Symptom{Kind::Flaky, symptom.tensor, symptom.phase}) flaky = cause;
    if (finding.expected || finding.symptom != symptom) continue;
    if (finding.scope.matches(trial.features())) return cause;
    if (!nearest || unmet_terms(finding.scope, trial.features()) <
                        unmet_terms(report_.findings[*nearest].scope, trial.features())) {
      nearest = cause;
    }
  }
  int& investigations = investigations_[{trial.test_case().signature, symptom}];
  if (investigations >= most_investigations(symptom)) return nearest ? nearest : flaky;
  if (flaky && !Probe(backend_, symptom).always_shows(trial.test_case(), {}, 4)) return flaky;
  // Shrinking with a process for each attempt is slow, and one cache fails in many shapes.
  const bool stateful = nearest && !report_.findings[*nearest].example.after.empty();
  if (stateful && !Probe(backend_, symptom).shows(trial.test_case(), {Crew::Worker::Fresh})) {
    return nearest;
  }
  ++investigations;
  return std::nullopt;
}

Ledger::Cause Ledger::unexpected_cause(const Observation& observation) {
  const Features& features = observation.trial.features();
  if (!options_.investigate) {
    return add(describe_failure(backend_, observation, unusual_features(features)));
  }
  std::optional<Cause> cause = known_cause(observation);
  if (!cause) {
    Finding finding = investigate(backend_, observation);
    // Only now is it known whether the failure is flaky, and so whether that was expected.
    for (const Expectation& entry : backend_.standards.expectations) {
      if (finding.symptom.kind == Kind::Flaky && !backend_.standards.strict &&
          entry.explains(features, finding.symptom)) {
        mark_expected(finding, entry, false);
      }
    }
    cause = add(std::move(finding));
  }
  Condition& scope = report_.findings[*cause].scope;
  if (!scope.matches(features)) scope.cover(features);
  return *cause;
}

void Ledger::record(const Observation& observation) {
  const Trial& trial = observation.trial;
  const Assessment& assessment = observation.assessment;
  if (options_.observer) options_.observer(backend_, observation);
  Grade grade = assessment.grade;
  if (grade == Grade::Failed || grade == Grade::Expected) {
    const Cause cause =
        grade == Grade::Failed ? unexpected_cause(observation) : expected_cause(observation);
    Finding& finding = report_.findings[cause];
    ++finding.count;
    if (observation.outcome.died() && !finding.expected) {
      Deaths& deaths = deaths_[cause];
      ++(observation.outcome.status == Status::Hung ? deaths.hangs : deaths.crashes);
    }
    for (const Discrepancy& discrepancy : assessment.discrepancies) {
      if (discrepancy.symptom != finding.symptom) finding.also.insert(discrepancy.symptom.kind);
    }
    if (!trial.test_case().name.empty()) finding.named_cases.insert(trial.test_case().name);
    grade = finding.expected ? Grade::Expected : Grade::Failed;
    stopped_ = stopped_ || (!finding.expected && options_.is_fatal && options_.is_fatal(finding));
  } else if (grade == Grade::Passed && observation.reference != nullptr &&
             !compare(trial, *observation.reference, {}).discrepancies.empty()) {
    ++report_.cpu_deviations;
  }
  if (trial.standing().duty == Duty::Disputed && !trial.test_case().name.empty()) {
    report_.disputed[trial.test_case().name] = observation_of(observation.outcome);
  }
  tally(report_, backend_, trial, grade, &observation.outcome);
}

void Ledger::record_unsupported(const Trial& trial) {
  if (trial.test_case().skipped_rows > 0 &&
      backend_.standards.capabilities.supports(trial.test_case(), trial.features())) {
    report_.notices.emplace_back(
        "a case with a huge table was skipped: there is not enough free memory");
  }
  tally(report_, backend_, trial, Grade::Unsupported, nullptr);
}

std::optional<Ledger::Cause> Ledger::presumed_cause(const Trial& trial) const {
  const bool named = !trial.test_case().name.empty();
  if (!options_.investigate) return std::nullopt;
  if (const auto known = hazards_.find(backend_.standards.hazard_of(trial.features()));
      known != hazards_.end()) {
    const auto [cause, failures] = known->second;
    const Kind kind = report_.findings[cause].symptom.kind;
    if (failures >= deaths_to_be_sure(kind) && (!named || kind == Kind::Hang)) return cause;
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
  fold_findings(report_.findings);
  for (Finding& finding : report_.findings) {
    finding.repro = repro_command(finding, report_.selector, backend_.standards.strict);
  }
  report_.fallback_rules = fallback_rules(report_.execution);
  if (const std::string& outage = backend_.reference->outage(); !outage.empty()) {
    report_.notices.push_back("the oracle judged alone, as the CPU reference was out of service: " +
                              outage);
  }
  return std::move(report_);
}

std::string repro_command(const Finding& finding, const std::vector<std::string>& selector,
                          bool strict) {
  // The case itself, so that the command works on a machine that has no copy of the report.
  constexpr std::size_t kLongestArgument = 100'000;
  const std::string text = compact_json(case_to_json(finding.example));
  std::string command = "bagcheck repro ";
  command += text.size() <= kLongestArgument ? shell_word(text)
                                             : "REPORT.json --finding " + shell_word(finding.id);
  for (const std::string& word : selector) command += " " + shell_word(word);
  if (finding.symptom.kind == Kind::Flaky) command += " --repeat 1000";
  if (strict || finding.expected) command += " --strict";
  return command;
}

}  // namespace bagcheck
