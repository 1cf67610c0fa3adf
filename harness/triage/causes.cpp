#include "triage/causes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "query/inference.hpp"
#include "triage/grouping.hpp"
#include "triage/investigation.hpp"
#include "triage/symptom_checker.hpp"

namespace bagcheck {
namespace {

/// How many failures of one symptom are investigated. Later ones join the nearest finding.
int most_investigations(const Symptom& symptom) {
  return symptom.kind == Kind::Hang ? 2 : symptom.is_death() ? 8 : 24;
}

/// A bug that misses once in 100 calls has mostly done so within this many cases.
constexpr std::size_t kFirstFailures = 64;

std::int64_t unmet_terms(const Condition& condition, const Features& features) {
  return std::ranges::count_if(
      condition.terms(), [&](const Term& term) { return !term.allows(features[term.feature]); });
}

bool is_flaky(const Observation& observation, const Discrepancy& discrepancy) {
  return find_mode(observation.assessment.failure, discrepancy.symptom)->is_flaky() &&
         discrepancy.symptom.kind != Kind::Nondeterministic;
}

}  // namespace

void mark_expected(Finding& finding, const Expectation& expectation, bool inherited) {
  finding.expected = true;
  finding.inherited = inherited;
  finding.expectation = expectation.id();
  finding.reason = expectation.reason;
  finding.link = expectation.link;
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

CauseFinder::Cause CauseFinder::under_expectation(const Observation& observation,
                                                  const Expectation& expectation) {
  const Assessment& assessment = observation.assessment;
  const Discrepancy& discrepancy = assessment.discrepancies.front();
  const Case& test_case = observation.prepared.test_case();
  const auto described = [&] {
    Finding finding = describe_failure(backend_, observation, discrepancy, expectation.when);
    if (assessment.grade == Grade::Expected) {
      mark_expected(finding, expectation, assessment.inherited);
      if (!expectation.has_kind(discrepancy.symptom.kind)) finding.mark_flaky();
      return finding;
    }
    finding.mark_changed();
    finding.detail += fmt::format("; this case {} when the expectation was drafted ({})",
                                  expectation.seen.passed.contains(observation.prepared.key())
                                      ? "passed"
                                      : "failed in another way",
                                  expectation.place);
    return finding;
  };
  const auto [known, is_first] = under_expectations_.try_emplace(
      {&expectation, test_case.signature, discrepancy.symptom, assessment.grade});
  if (is_first) known->second = add(described());

  // These are not shrunk, so the smallest case that came up stands for them.
  Finding& finding = findings_[known->second];
  // Prefer a case that passed before: it shows the change without the known bug.
  const auto burden = [&](const Case& each, CaseKey key) {
    return std::pair(finding.changed && !expectation.seen.passed.contains(key),
                     element_count(each));
  };
  const CaseKey shown = finding.changed ? key_of(finding.example) : CaseKey();
  if (burden(test_case, observation.prepared.key()) < burden(finding.example, shown)) {
    Finding smaller = described();
    smaller.absorb(finding);
    finding = std::move(smaller);
  }
  return known->second;
}

CauseFinder::Cause CauseFinder::of_expected(const Observation& observation) {
  return under_expectation(observation, *observation.assessment.expectation);
}

CauseFinder::Cause CauseFinder::as_it_is(const Observation& observation) {
  return add(describe_failure(backend_, observation, observation.assessment.discrepancies.front(),
                              unusual_features(observation.prepared.features())));
}

std::optional<CauseFinder::Cause> CauseFinder::known_cause(const Observation& observation,
                                                           const Discrepancy& discrepancy) {
  const PreparedCase& prepared = observation.prepared;
  const Symptom& symptom = discrepancy.symptom;
  const std::string error = error_behind(discrepancy, observation.outcome);
  const bool flaky = is_flaky(observation, discrepancy);
  std::optional<Cause> nearest;
  std::optional<Cause> intermittent;
  for (Cause cause = 0; cause < findings_.size(); ++cause) {
    const Finding& finding = findings_[cause];
    if (finding.example.signature != prepared.test_case().signature || finding.changed ||
        finding.expected) {
      continue;
    }
    if (finding.is_intermittent()) {
      const bool alike = finding.symptom == symptom || (finding.symptom.site() == symptom.site() &&
                                                        finding.also.contains(symptom.kind));
      if (alike) intermittent = cause;
      continue;
    }
    if (flaky || finding.symptom != symptom) continue;
    // A finding that was cut short has no reliable trigger, and no time is left to find one.
    if (finding.cut_short && errors_alike(error, finding.evidence.error)) return cause;
    if (finding.scope.matches(prepared.features(), discrepancy.step()) &&
        errors_alike(error, finding.evidence.error)) {
      return cause;
    }
    if (!nearest || unmet_terms(finding.scope, prepared.features()) <
                        unmet_terms(findings_[*nearest].scope, prepared.features())) {
      nearest = cause;
    }
  }
  // A failure that needs an earlier call joins the known one, as shrinking it takes a process a
  // try.
  const auto needs_history = [&] {
    const Method fresh{WorkerPool::Worker::Fresh};
    return SymptomChecker(backend_, symptom,
                          repeater_.flaky_symptoms(prepared.test_case().signature->name))
               .ask(prepared.test_case(), fresh) == SymptomChecker::Answer::Passes;
  };
  if (intermittent && (flaky || !prepared.prelude().empty() || needs_history()))
    return intermittent;
  const int investigations = ++investigations_[{prepared.test_case().signature, symptom}];
  return investigations > most_investigations(symptom) ? nearest : std::nullopt;
}

CauseFinder::Cause CauseFinder::of_discrepancy(const Observation& observation,
                                               const Discrepancy& discrepancy) {
  const Features& features = observation.prepared.features();
  std::optional<Cause> cause = known_cause(observation, discrepancy);
  if (!cause) {
    if (on_investigation_) {
      on_investigation_(fmt::format("shrinking a failure of {}: {}",
                                    observation.prepared.test_case().signature->name,
                                    name_of(discrepancy.symptom.kind)));
    }
    const std::string_view op = observation.prepared.test_case().signature->name;
    Finding finding = investigate(backend_, observation, discrepancy, repeater_.flaky_symptoms(op));
    if (on_investigation_) on_investigation_("found " + finding.summary());
    cause = add(std::move(finding));
  }
  const PreparedCase& prepared = observation.prepared;
  if (std::vector<Case>& first = first_failures_[*cause];
      first.size() < kFirstFailures && prepared.cost().runs() == 1 &&
      !observation.outcome.costs_worker() &&
      !repeater_.flaky_symptoms(findings_[*cause].op()).contains(discrepancy.symptom)) {
    first.push_back(prepared.test_case());
  }
  Condition& scope = findings_[*cause].scope;
  const auto step = features.calls().empty() ? std::nullopt : discrepancy.step();
  if (!scope.matches(features, step))
    scope.cover(step && findings_[*cause].example.steps.empty() ? features.calls()[*step]
                                                                : features);
  return *cause;
}

void CauseFinder::doubt_first_failures() {
  for (const auto& [cause, cases] : first_failures_) {
    Finding& finding = findings_[cause];
    const std::set<Symptom> flaky = repeater_.flaky_symptoms(finding.op());
    if (!flaky.contains(finding.symptom)) continue;
    SymptomChecker checker(backend_, finding.symptom, flaky);
    for (const Case& test_case : cases) {
      const auto failure = finding.failures.find(key_of(test_case));
      if (failure == finding.failures.end()) continue;
      const Method tireless{.streak = patience_with({}).in_doubt};
      if (checker.ask(test_case, tireless) != SymptomChecker::Answer::Passes) break;
      for (FailureMode& mode : failure->second) mode.repeat = Repeat::Sometimes;
    }
  }
}

CauseFinder::Cause CauseFinder::of_unexpected(const Observation& observation) {
  const Assessment& assessment = observation.assessment;
  const Discrepancy& first = assessment.discrepancies.front();
  if (assessment.contradicted != nullptr && !is_flaky(observation, first)) {
    return under_expectation(observation, *assessment.contradicted);
  }
  Cause counted = of_discrepancy(observation, first);
  if (findings_[counted].is_intermittent()) return counted;

  // A second fault may show only in cases that the first spoils too. On a slow case, the search for
  // it would take minutes, and mostly end at the first fault again.
  if (observation.prepared.cost().is_slow()) return counted;
  const auto precedence = [&](Cause cause) {
    const Finding& finding = findings_[cause];
    return std::pair(finding.count == 0,
                     terms_of_cause(finding.trigger, finding.symptom).terms().size());
  };
  const bool mutates = std::ranges::any_of(assessment.discrepancies, [](const Discrepancy& each) {
    return each.symptom.kind == Kind::MutatedInput;
  });
  for (const Discrepancy& other : std::span(assessment.discrepancies).subspan(1)) {
    // A mutated input also spoils the gradients and a sequence's later outputs.
    const bool follows =
        other.symptom.kind == Kind::WrongGradient || (other.result && other.result->step);
    if (other.symptom == first.symptom || (mutates && follows) || is_flaky(observation, other)) {
      continue;
    }
    const Cause cause = of_discrepancy(observation, other);
    if (precedence(cause) > precedence(counted)) counted = cause;
  }
  return counted;
}

}  // namespace bagcheck
