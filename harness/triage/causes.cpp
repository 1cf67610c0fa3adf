#include "triage/causes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "triage/grouping.hpp"
#include "triage/investigation.hpp"
#include "triage/shrink.hpp"
#include "triage/symptom_checker.hpp"
#include "triage/trigger.hpp"

namespace bagcheck {
namespace {

/// Of one symptom. Past this, a backend is too broken for one more cause to be news.
int most_investigations(const Symptom& symptom) {
  return symptom.kind == Kind::Hang ? 2 : symptom.is_death() ? 8 : 24;
}

std::int64_t unmet_terms(const Condition& condition, const Features& features) {
  return std::ranges::count_if(
      condition.terms(), [&](const Term& term) { return !term.allows(features[term.feature]); });
}

/// Whether the case shows the symptom without fail, and without the help of an earlier one.
bool fails_alone(Backend& backend, const PreparedCase& prepared, const Symptom& symptom) {
  SymptomChecker checker(backend, symptom);
  return checker.always_shows(prepared.test_case(), {}, symptom.kind == Kind::Hang ? 0 : 4) &&
         checker.shows(prepared.test_case(), {WorkerPool::Worker::Fresh});
}

}  // namespace

void mark_expected(Finding& finding, const Expectation& entry, bool inherited) {
  finding.expected = true;
  finding.inherited = inherited;
  finding.expectation = entry.id();
  finding.reason = entry.reason;
  finding.link = entry.link;
}

CauseFinder::Cause CauseFinder::add(Finding finding) {
  const auto same = std::ranges::find_if(findings_, [&](const Finding& known) {
    return known.id == finding.id && known.expectation == finding.expectation &&
           known.trigger == finding.trigger && known.is_intermittent() == finding.is_intermittent();
  });
  const auto cause = static_cast<Cause>(same - findings_.begin());
  if (same == findings_.end()) findings_.push_back(std::move(finding));
  return cause;
}

CauseFinder::Cause CauseFinder::under_entry(const Observation& observation,
                                            const Expectation& entry) {
  const Assessment& assessment = observation.assessment;
  const Discrepancy& discrepancy = assessment.discrepancies.front();
  const Case& test_case = observation.prepared.test_case();
  const auto described = [&] {
    Finding finding = describe_failure(backend_, observation, discrepancy, entry.when);
    if (assessment.grade == Grade::Expected) {
      mark_expected(finding, entry, assessment.inherited);
      return finding;
    }
    finding.mark_changed();
    finding.detail += fmt::format(
        "; this case {} when the expectation was drafted ({})",
        entry.seen.passed.contains(observation.prepared.key()) ? "passed" : "failed in another way",
        entry.place);
    return finding;
  };
  const auto [known, is_first] = under_entries_.try_emplace(
      {&entry, test_case.signature, discrepancy.symptom, assessment.grade});
  if (is_first) known->second = add(described());

  // These are not shrunk, so the smallest case that came up stands for them.
  Finding& finding = findings_[known->second];
  if (element_count(test_case) < element_count(finding.example)) {
    Finding smaller = described();
    smaller.absorb(finding);
    finding = std::move(smaller);
  }
  return known->second;
}

CauseFinder::Cause CauseFinder::of_expected(const Observation& observation) {
  return under_entry(observation, *observation.assessment.entry);
}

CauseFinder::Cause CauseFinder::as_it_is(const Observation& observation) {
  return add(describe_failure(backend_, observation, observation.assessment.discrepancies.front(),
                              unusual_features(observation.prepared.features())));
}

bool CauseFinder::is_certain(Cause cause) {
  constexpr int kTimes = 40;
  const Finding& finding = findings_[cause];
  const auto [known, is_first] = certain_.try_emplace(cause);
  if (is_first)
    known->second =
        SymptomChecker(backend_, finding.symptom).always_shows(finding.example, {}, kTimes);
  return known->second;
}

std::optional<CauseFinder::Cause> CauseFinder::known_cause(const Observation& observation,
                                                           const Discrepancy& discrepancy,
                                                           Repeat repeat) {
  const PreparedCase& prepared = observation.prepared;
  const Symptom& symptom = discrepancy.symptom;
  const std::string error = error_behind(discrepancy, observation.outcome);
  std::optional<Cause> nearest;
  std::optional<Cause> intermittent;
  for (Cause cause = 0; cause < findings_.size(); ++cause) {
    const Finding& finding = findings_[cause];
    if (finding.example.signature != prepared.test_case().signature || finding.changed) continue;
    if (finding.is_intermittent()) {
      const bool alike = finding.symptom == symptom || (finding.symptom.site() == symptom.site() &&
                                                        finding.also.contains(symptom.kind));
      if (alike) intermittent = cause;
      continue;
    }
    if (finding.expected || finding.symptom != symptom) continue;
    // Its trigger is too narrow to tell, and there is even less time for another attempt.
    if (finding.cut_short && errors_alike(error, finding.evidence.error)) return cause;
    // What strikes by chance is not the doing of a fault that never misses.
    if (finding.scope.matches(prepared.features()) && errors_alike(error, finding.evidence.error) &&
        (repeat != Repeat::OtherSymptoms || symptom.kind == Kind::Nondeterministic ||
         !is_certain(cause))) {
      return cause;
    }
    if (!nearest || unmet_terms(finding.scope, prepared.features()) <
                        unmet_terms(findings_[*nearest].scope, prepared.features())) {
      nearest = cause;
    }
  }
  int& investigations = investigations_[{prepared.test_case().signature, symptom}];
  if (investigations >= most_investigations(symptom) && (nearest || intermittent)) {
    return nearest && (repeat != Repeat::OtherSymptoms || !intermittent) ? nearest : intermittent;
  }
  // Shrinking with a process for each attempt is slow, and one cache fails in many shapes.
  if (intermittent && (repeat == Repeat::OtherSymptoms || !prepared.prelude().empty() ||
                       !fails_alone(backend_, prepared, symptom))) {
    return intermittent;
  }
  ++investigations;
  return std::nullopt;
}

CauseFinder::Cause CauseFinder::of_discrepancy(const Observation& observation,
                                               const Discrepancy& discrepancy, Repeat repeat) {
  const Features& features = observation.prepared.features();
  std::optional<Cause> cause = known_cause(observation, discrepancy, repeat);
  if (!cause) {
    if (on_investigation_) {
      on_investigation_(fmt::format("shrinking a failure of {}: {}",
                                    observation.prepared.test_case().signature->name,
                                    name_of(discrepancy.symptom.kind)));
    }
    Finding finding = investigate(backend_, observation, discrepancy);
    // Only now is it known whether the failure is flaky, and so whether that was expected.
    const Symptom flaky{Kind::Flaky, finding.symptom.tensor, finding.symptom.phase};
    for (const Expectation& entry : backend_.rules.expectations) {
      if (finding.is_intermittent() && !backend_.rules.strict && entry.explains(features, flaky)) {
        mark_expected(finding, entry, false);
      }
    }
    finding.by_chance = finding.is_intermittent() || finding.symptom.kind == Kind::Nondeterministic;
    finding.stable = !finding.by_chance;
    if (on_investigation_) on_investigation_(finding.expected ? "" : "found " + finding.summary());
    cause = add(std::move(finding));
  }
  Condition& scope = findings_[*cause].scope;
  if (!scope.matches(features)) scope.cover(features);
  return *cause;
}

CauseFinder::Cause CauseFinder::of_unexpected(const Observation& observation, Repeat repeat) {
  const Assessment& assessment = observation.assessment;
  const Discrepancy& first = assessment.discrepancies.front();
  if (assessment.contradicted != nullptr && repeat != Repeat::OtherSymptoms) {
    const bool known = under_entries_.contains({assessment.contradicted,
                                                observation.prepared.test_case().signature,
                                                first.symptom, Grade::Failed});
    if (known || fails_alone(backend_, observation.prepared, first.symptom)) {
      return under_entry(observation, *assessment.contradicted);
    }
  }
  Cause counted = of_discrepancy(observation, first, repeat);
  if (findings_[counted].is_intermittent() || assessment.contradicted != nullptr) return counted;

  // A second fault may show only in cases that the first spoils too. On a slow case, the search for
  // it would take minutes, and mostly end at the first fault again.
  if (is_slow_to_run(observation.prepared.test_case())) return counted;
  const auto claim = [&](Cause cause) {
    const Finding& finding = findings_[cause];
    return std::pair(finding.count == 0,
                     terms_of_cause(finding.trigger, finding.symptom).terms().size());
  };
  const bool mutates = std::ranges::any_of(assessment.discrepancies, [](const Discrepancy& each) {
    return each.symptom.kind == Kind::MutatedInput;
  });
  for (const Discrepancy& other : std::span(assessment.discrepancies).subspan(1)) {
    // A gradient is computed from the inputs, so it is no news that it is wrong if they are.
    // So are a sequence's later outputs.
    const bool follows =
        other.symptom.kind == Kind::WrongGradient || (other.result && other.result->step);
    if (other.symptom == first.symptom || (mutates && follows)) continue;
    const Cause cause = of_discrepancy(observation, other, repeat);
    if (claim(cause) > claim(counted)) counted = cause;
  }
  return counted;
}

}  // namespace bagcheck
