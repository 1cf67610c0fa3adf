#include "run/finding_collector.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "gate/fallback_rules.hpp"
#include "judge/evidence.hpp"
#include "ops/capability.hpp"
#include "ops/registry.hpp"
#include "query/condition_text.hpp"
#include "run/tally.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"
#include "triage/grouping.hpp"
#include "triage/investigation.hpp"

namespace bagcheck {

FindingCollector::FindingCollector(Backend& backend, CollectorOptions options)
    : backend_(backend), options_(std::move(options)), report_(backend.blank_report()) {
  report_.cases.emplace();
}

std::int64_t FindingCollector::check_witnesses() {
  if (backend_.rules.strict) return 0;
  const auto deadline = backend_.after_share_of_time_left(0.2);
  std::int64_t left_out = 0;
  for (const Expectation& expectation : backend_.rules.expectations) {
    if (!expectation.has_usable_witness() || expectation.has_kind(Kind::Crash) ||
        expectation.has_kind(Kind::Slow))
      continue;
    const PreparedCase prepared(*expectation.witness);
    if (!backend_.supports(prepared) || prepared.validity().requirement == Requirement::Disputed)
      continue;
    if (prepared.call().python != protocol::PythonUse::None) {
      waiting_witnesses_.push_back(&expectation);
    } else if (Clock::now() < deadline) {
      check_witness(expectation, prepared);
    } else {
      ++left_out;
    }
  }
  return left_out;
}

void FindingCollector::check_witness(const Expectation& expectation, const PreparedCase& witness) {
  // The bug may be one that seldom misses.
  constexpr int kPassesInARow = 4;
  const JudgingRules& rules = backend_.rules;
  for (int run = 0; run < kPassesInARow; ++run) {
    const auto outcome = backend_.run_one(witness, backend_.workers.timeout);
    if (!outcome || outcome->unavailable ||
        !compare(witness, *outcome, rules.capabilities, rules.access).discrepancies.empty()) {
      return;
    }
  }
  report_.stale.push_back(
      {expectation.place, expectation.reason, expectation.shipped, expectation.id()});
}

void FindingCollector::check_waiting_witnesses(const PreparedCase& prepared) {
  std::erase_if(waiting_witnesses_, [&](const Expectation* expectation) {
    if (!expectation->when.matches(prepared.features()) || backend_.is_out_of_time()) return false;
    check_witness(*expectation, PreparedCase(*expectation->witness));
    return true;
  });
}

bool FindingCollector::keeps_outcome_of(const PreparedCase& prepared) const {
  // Where PyTorch itself corrupts memory, a case comes out by luck.
  const auto corrupts = [&](const Expectation& expectation) {
    return expectation.is_hazard() && expectation.when.matches(prepared.on_cpu().features());
  };
  return report_.counts.total() < limits::kRecordedCases &&
         std::ranges::none_of(backend_.rules.cpu_deviations, corrupts);
}

Care FindingCollector::care_for(const Observation& observation) const {
  const PreparedCase& prepared = observation.prepared;
  // A pass among a finding's cases may be the luck of a bug that seldom misses.
  const auto surrounds_it = [&](const Finding& finding) {
    return !finding.expected && !finding.is_intermittent() &&
           finding.example.signature == prepared.test_case().signature &&
           finding.scope.matches(prepared.features());
  };
  const bool faulty = !observation.assessment.discrepancies.empty();
  return faulty || std::ranges::any_of(report_.findings, surrounds_it) ? Care::Once : Care::None;
}

CauseFinder::Cause FindingCollector::record_failure(const Observation& observation) {
  const PreparedCase& prepared = observation.prepared;
  const Assessment& assessment = observation.assessment;
  const bool expected = assessment.grade == Grade::Expected;
  const CauseFinder::Cause cause = expected               ? causes_.of_expected(observation)
                                   : options_.investigate ? causes_.of_unexpected(observation)
                                                          : causes_.as_it_is(observation);
  Finding& finding = report_.findings[cause];
  ++finding.count;

  Failure failure = assessment.failure;
  for (FailureMode& mode : failure) {
    // What corrupts memory need not do the same thing twice.
    if (expected && assessment.expectation->is_hazard() && assessment.expectation->seen.empty()) {
      mode.repeat = Repeat::Sometimes;
    }
    // The investigation has run the case more often, and in other workers.
    if (!expected && finding.is_intermittent() && prepared.prelude().empty() && !mode.is_flaky() &&
        mode.symptom == assessment.discrepancies.front().symptom) {
      mode.repeat = Repeat::Sometimes;
      repeater_.note_flaky(finding.op(), mode.symptom);
    }
  }
  if (keeps_outcome_of(prepared)) finding.failures.try_emplace(prepared.key(), std::move(failure));
  for (const Discrepancy& discrepancy : assessment.discrepancies) {
    if (discrepancy.symptom != finding.symptom) finding.also.insert(discrepancy.symptom.kind);
  }
  if (!prepared.test_case().name.empty()) finding.named_cases.insert(prepared.test_case().name);
  stopped_ = stopped_ || (options_.is_fatal && options_.is_fatal(finding, observation));
  return cause;
}

void FindingCollector::record_allowed_error(const Observation& observation) {
  const PreparedCase& prepared = observation.prepared;
  const Failure& failure = observation.assessment.failure;
  const Capability capability(prepared.test_case(), prepared.features());
  const Discrepancy error{failure.front().symptom, outcome_words(observation.outcome)};
  Finding declined = describe_failure(backend_, observation, error, capability.shown());
  declined.count = 1;
  if (keeps_outcome_of(prepared)) declined.failures = {{prepared.key(), failure}};
  if (observation.assessment.grade != Grade::Unsupported) {
    declined.expected = true;
    declined.reason = prepared.validity().reason;
    declined.trigger = declined.scope = {};
  }
  declined.id = fmt::format("{}/declined/-/{}", declined.op(),
                            declined.expected ? declined.reason : capability.name());
  join_declined(report_.declined, std::move(declined));
}

void FindingCollector::record_pass(const Observation& observation) {
  const PreparedCase& prepared = observation.prepared;
  const JudgingRules& rules = backend_.rules;
  if (observation.assessment.failure.empty()) {
    if (keeps_outcome_of(prepared)) report_.cases->passed.insert(prepared.key());
    if (prepared.is_optional() && prepared.validity().has_results()) {
      report_.capabilities.insert(Capability(prepared.test_case(), prepared.features()).name());
    }
  }
  if (observation.assessment.grade == Grade::Unspecified) {
    report_.accumulator_losses +=
        fails_with_float32_sums(prepared, observation.outcome, rules.capabilities, rules.access)
            ? 1
            : 0;
    return;
  }
  for (std::size_t index = 0; index < rules.expectations.size(); ++index) {
    const Expectation& expectation = rules.expectations[index];
    // That a case is right says nothing of its time.
    if (expectation.when.matches(prepared.features()) && rules.concerns(expectation, prepared) &&
        expectation.kinds != std::vector{Kind::Slow})
      ++report_.expectations[index].passing;
  }
  // The count is not worth the seconds that the reference takes to load Python's transforms.
  const bool may_deviate =
      prepared.call().python == protocol::PythonUse::None &&
      std::ranges::any_of(rules.cpu_deviations, [&](const Expectation& known) {
        return known.when.matches(prepared.on_cpu().features()) && rules.concerns(known, prepared);
      });
  const Outcome* cpu = may_deviate ? observation.reference() : nullptr;
  if (cpu != nullptr && !compare(prepared.on_cpu(), *cpu, {}).discrepancies.empty())
    ++report_.cpu_deviations;
}

void FindingCollector::record(const Observation& observation) {
  // `repro` shows each run as it is.
  const bool settles = options_.investigate && (keeps_outcome_of(observation.prepared) ||
                                                observation.assessment.grade == Grade::Failed);
  const Observation settled =
      settles ? repeater_.settle(observation, care_for(observation)) : observation;
  if (options_.investigate && !options_.is_fatal && postponed_.keeps(settled)) return;
  count(settled);
  // The first calls may have been the only slow ones.
  if (!postponed_.is_shrinking_slow()) count_postponed();
}

void FindingCollector::count_postponed() {
  postponed_.release([this](const Observation& observation) { count(observation); });
}

void FindingCollector::count(const Observation& observation) {
  const PreparedCase& prepared = observation.prepared;
  const Assessment& assessment = observation.assessment;
  if (options_.observer) options_.observer(backend_, observation);
  for (const std::string& notice : assessment.notices) remark(notice);

  std::optional<CauseFinder::Cause> cause;
  if (!assessment.discrepancies.empty()) {
    cause = record_failure(observation);
  } else {
    if (!assessment.failure.empty()) record_allowed_error(observation);
    if (assessment.grade != Grade::Unsupported) record_pass(observation);
  }
  restarts_.note(observation, cause);
  own_cases_.count(prepared, assessment);
  if (prepared.validity().requirement == Requirement::Disputed &&
      !prepared.test_case().name.empty()) {
    report_.disputed[prepared.test_case().name] = observation_of(prepared, observation.outcome);
  }
  tally(report_, backend_, prepared, assessment.grade, &observation.outcome);
  if (prepared.call().python != protocol::PythonUse::None) check_waiting_witnesses(prepared);
}

void FindingCollector::note(const std::string& notice) {
  if (std::ranges::count(report_.notices, notice) == 0) report_.notices.push_back(notice);
}

void FindingCollector::remark(const std::string& notice) {
  note(notice);
  report_.remarks.insert(notice);
}

void FindingCollector::record_unsupported(const PreparedCase& prepared) {
  own_cases_.count_unsupported(prepared);
  if (backend_.excludes(prepared)) {
    if (keeps_outcome_of(prepared)) report_.cases->excluded.insert(prepared.key());
    if (backend_.lacks_operator(prepared) && backend_.claims(prepared)) {
      note(missing_operator_notice(prepared.test_case().called().name));
    }
  } else if (prepared.exceeds_memory() || (prepared.is_private() && prepared.cost().is_slow())) {
    note(out_of_memory_notice(prepared));
  } else if (prepared.cost().is_slow()) {
    note(
        "a case with a huge table was skipped: there is not enough free memory on the host or the "
        "device");
  }
  tally(report_, backend_, prepared, Grade::Unsupported, nullptr);
}

bool FindingCollector::skips_refusal(const PreparedCase& prepared) const {
  return restarts_.has_seen_refusal(prepared) && !options_.always_run.contains(prepared.key());
}

bool FindingCollector::presumes(const PreparedCase& prepared) const {
  return options_.investigate && (skips_refusal(prepared) || restarts_.presumed_cause(prepared));
}

void FindingCollector::record_presumed(const PreparedCase& prepared) {
  if (skips_refusal(prepared)) {
    ++skipped_refusals_;
    return tally(report_, backend_, prepared, Grade::Unspecified, nullptr);
  }
  Finding& finding = report_.findings[*restarts_.presumed_cause(prepared)];
  ++finding.count;
  ++finding.not_run;
  own_cases_.count(prepared, {Grade::Failed});
  tally(report_, backend_, prepared, finding.expected ? Grade::Expected : Grade::Failed, nullptr);
}

BackendReport FindingCollector::finish() && {
  // Left over if a runner was lost.
  const bool investigated = std::exchange(options_.investigate, false);
  count_postponed();
  if (investigated && !backend_.is_out_of_time()) causes_.doubt_first_failures();
  for (Finding& finding : report_.findings) {
    // A case can come up twice. If it passed once, it does not always fail.
    for (auto& [key, failure] : finding.failures) {
      if (report_.cases->passed.erase(key) == 0) continue;
      for (FailureMode& mode : failure) mode.repeat = Repeat::Sometimes;
    }
    const auto use =
        std::ranges::find(report_.expectations, finding.expectation, &ExpectationUse::id);
    if (use != report_.expectations.end()) use->excused += finding.count;
  }
  fold_findings(report_.findings);
  std::erase_if(report_.findings, [](const Finding& finding) { return finding.count == 0; });
  for (Finding& finding : report_.findings) {
    finding.sum_up_repeats();
    finding.repro = repro_command(finding, report_.selector, backend_.rules.strict);
    if (!finding.expected && investigated) add_trace(backend_, finding);
  }
  for (Finding& declined : report_.declined) {
    declined.repro = repro_command(declined, report_.selector, /*strict=*/true);
    // The other refusals are PyTorch's own, and no news.
    if (declined.expected && declined.reason == kNoDeterministicAlgorithm) {
      remark(fmt::format("{} refuses {} under deterministic algorithms, as it may: {}",
                         declined.op(), counted(declined.count, "case"),
                         error_headline(declined.evidence.error)));
    }
  }
  if (report_.counts.total() > limits::kRecordedCases) {
    report_.notices.push_back(fmt::format(
        "only the first {} cases are kept one by one for the gate", limits::kRecordedCases));
  }
  if (skipped_refusals_ > 0) {
    report_.notices.push_back(fmt::format(
        "a refusal leaves the device unusable, so each such rule was tried once for each mode, "
        "dtype, weighting and call: {} did not run, and count as unspecified",
        counted(skipped_refusals_, "more case")));
  }
  report_.own_cases = own_cases_.counts();
  for (const std::string& notice : own_cases_.notices()) note(notice);
  add_fallback_rules(report_);
  if (const std::string& outage = backend_.reference->outage(); !outage.empty()) {
    report_.notices.push_back("the oracle judged alone, as the CPU reference was out of service: " +
                              outage);
  }
  return std::move(report_);
}

}  // namespace bagcheck
