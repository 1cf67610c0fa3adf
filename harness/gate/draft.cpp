#include "gate/draft.hpp"
#include "gate/regenerate.hpp"
#include "ops/case_features.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace bagcheck {
namespace {

/// Of a run's cases. One that is not here is taken to meet every condition.
using FeaturesByKey = std::map<CaseKey, Features>;

/// So many cases must speak for a bound that shrinking has not shown.
constexpr std::int64_t kConvincingCases = 30;

bool may_match(const Condition& when, CaseKey key, const FeaturesByKey& features) {
  const auto known = features.find(key);
  return known == features.end() || when.matches(known->second);
}

/// Shrinking finds only the lowest size that fails. If all failures have that size, and larger
/// cases pass where they should not, the fault needs exactly that size.
void add_upper_bounds(Condition& when, const Finding& finding, const CaseKeys& passed,
                      const FeaturesByKey& features) {
  const Condition causal = causal_terms(when);
  for (const Term& term : causal.terms()) {
    if (!term.feature->is_count() || term.most != kUnbounded) continue;
    const bool all_at_bound = std::ranges::all_of(finding.failures, [&](const auto& each) {
      const auto known = features.find(each.first);
      return known != features.end() && known->second[term.feature] == term.least;
    });
    std::int64_t passing_at = 0;
    std::int64_t passing_above = 0;
    for (const auto& [key, each] : features) {
      if (!passed.contains(key) || !when.matches(each)) continue;
      ++(each[term.feature] == term.least ? passing_at : passing_above);
    }
    const std::int64_t failing = std::ssize(finding.failures);
    if (all_at_bound && failing > 0 &&
        passing_above * failing >= kConvincingCases * (failing + passing_at)) {
      when.require(Term::equal(term.feature, term.least));
    }
  }
}

Condition scope_of(const Finding& finding) {
  Condition scope = without_implied_terms(finding.scope);
  const Condition causal = causal_terms(finding.trigger);
  for (const Term& term : finding.trigger.terms()) {
    const Term* widened = scope.find(term.feature);
    if (widened == nullptr || term.feature->type != FeatureType::Size) continue;
    // A bound that other cases have pushed down is no threshold, and another seed would push it
    // further. Nor is one that only the shrunk case has, as with many indices all in one row.
    const bool incidental =
        term.feature->is_incidental != nullptr && term.feature->is_incidental(causal);
    if (widened->least < term.least || incidental) scope.drop(term.feature);
  }
  return scope;
}

/// Neighbours say little of a fault that does not always show. Many of its cases do.
Condition options_in_common(const Finding& finding, const FeaturesByKey& features) {
  Condition common;
  for (const Feature option : all_features()) {
    if (option->selects_kernel && finding.features[option] != kAbsent)
      common.require(Term::equal(option, finding.features[option]));
  }
  std::int64_t cases = 0;
  for (const auto& [key, failure] : finding.failures) {
    if (!features.contains(key)) continue;
    common.cover(features.at(key));
    ++cases;
  }
  return cases >= kConvincingCases ? common : Condition();
}

/// A flaky bug may spoil several results.
std::set<Symptom> flaky_symptoms(const Finding& finding) {
  std::set<Symptom> symptoms = {finding.symptom.as_flaky()};
  for (const auto& [key, failure] : finding.failures) {
    for (const FailureMode& mode : failure) {
      if (mode.is_flaky()) symptoms.insert(mode.symptom.as_flaky());
    }
  }
  return symptoms;
}

void name_symptoms(Expectation& entry, const Finding& finding) {
  std::set<Symptom> symptoms = {finding.symptom};
  for (const auto& [key, failure] : finding.failures) {
    // The others are those that were excused already.
    for (const FailureMode& mode : failure) {
      if (finding.also.contains(mode.symptom.kind)) symptoms.insert(mode.symptom);
    }
  }
  // A report of 0.1.0 has only the kinds.
  if (finding.failures.empty()) {
    for (const Kind kind : finding.also) symptoms.insert({kind});
  }
  // All is computed from what was written in place, though some results are seldom wrong for that.
  const Signature& signature = *finding.example.signature;
  if (std::ranges::any_of(signature.parameters, [&](const Parameter& parameter) {
        return finding.example.gives(parameter.written_when) &&
               symptoms.contains({Kind::MutatedInput, std::string(parameter.name)});
      })) {
    for (const Output& output : signature.outputs)
      symptoms.insert({Kind::WrongOutput, std::string(output.name)});
    for (const Parameter& parameter : signature.parameters) {
      if (parameter.differentiable)
        symptoms.insert({Kind::WrongGradient, std::string(parameter.name)});
    }
  }
  // Any other kind would excuse a fault that strikes every time as well.
  if (finding.is_intermittent()) symptoms = flaky_symptoms(finding);

  std::set<std::string> tensors;
  std::set<Phase> phases;
  for (const Symptom& symptom : symptoms) {
    if (!entry.has_kind(symptom.kind)) entry.kinds.push_back(symptom.kind);
    tensors.insert(symptom.tensor);
    if (symptom.phase) phases.insert(*symptom.phase);
  }
  if (!tensors.contains("")) entry.tensors.assign(tensors.begin(), tensors.end());
  if (phases.size() == 1) entry.phase = *phases.begin();
}

Record cases_under(const Condition& when, const Report& report, const BackendReport& backend,
                   const FeaturesByKey& features) {
  Record seen{.version = report.version};
  for (const CaseKey key : backend.cases->passed) {
    if (may_match(when, key, features)) seen.passed.insert(key);
  }
  for (const Finding& finding : backend.findings) {
    for (const auto& [key, failure] : finding.failures) {
      if (may_match(when, key, features)) seen.add_failure("", key, failure);
    }
  }
  return seen;
}

}  // namespace

std::vector<Expectation> draft_expectations(const Report& report, const BackendReport& backend) {
  FeaturesByKey features;
  recall({{report.selection}}, backend.cases_that_ran(),
         [&](CaseKey key, const Case& test_case) { features[key] = features_of(test_case); });
  std::vector<Expectation> entries;
  for (const Finding& finding : backend.findings) {
    if (!needs_draft(finding)) continue;
    Expectation& entry = entries.emplace_back();
    entry.when =
        finding.is_intermittent() ? options_in_common(finding, features) : scope_of(finding);
    entry.when.require(Term::equal(feature::kOp, finding.features[feature::kOp]));
    name_symptoms(entry, finding);
    entry.reason = fmt::format("{} ({})", finding.summary(), finding.detail);
    // A flaky witness would pass, and so make the entry stale.
    if (finding.symptom.kind != Kind::Flaky && finding.symptom.kind != Kind::Nondeterministic) {
      entry.witness = finding.example;
    }
    if (!backend.cases || finding.is_intermittent()) continue;
    if (finding.stable) add_upper_bounds(entry.when, finding, backend.cases->passed, features);
    entry.seen = cases_under(entry.when, report, backend, features);
  }
  return entries;
}

}  // namespace bagcheck
