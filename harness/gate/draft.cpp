#include "gate/draft.hpp"
#include "gate/regenerate.hpp"
#include "ops/case_features.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace bagcheck {
namespace {

/// The features of a run's cases. A case that is missing is taken to meet every condition.
using FeaturesByKey = std::map<CaseKey, Features>;

/// A flaky finding needs this many cases before its expectation names any option.
constexpr std::int64_t kConvincingCases = 30;

bool may_match(const Condition& when, CaseKey key, const FeaturesByKey& features) {
  const auto known = features.find(key);
  return known == features.end() || when.matches(known->second);
}

Condition scope_of(const Finding& finding) {
  Condition scope = without_implied_terms(finding.scope);
  for (const Term& term : finding.trigger.terms()) {
    const Term* widened = scope.find(term.feature);
    if (widened == nullptr || term.feature->type != FeatureType::Size) continue;
    // A bound that other cases have pushed down is no threshold, and another seed would push it
    // further.
    if (widened->least < term.least) scope.drop(term.feature);
  }
  return scope;
}

/// The options that all its failing cases share. A flaky trigger is only likely, and too narrow an
/// expectation would fail later runs.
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

void name_symptoms(Expectation& expectation, const Finding& finding) {
  std::set<Symptom> symptoms = {finding.symptom};
  for (const auto& [key, failure] : finding.failures) {
    // Its other symptoms were excused by another expectation.
    for (const FailureMode& mode : failure) {
      if (finding.also.contains(mode.symptom.kind)) symptoms.insert(mode.symptom);
    }
  }
  // A report of 0.1.0 has only the kinds.
  if (finding.failures.empty()) {
    for (const Kind kind : finding.also) symptoms.insert({kind});
  }
  // Every result depends on a table that was written wrongly, even if this run saw only some fail.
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
  // Only flaky kinds, or the expectation would excuse a deterministic fault too.
  if (finding.is_intermittent()) symptoms = flaky_symptoms(finding);

  std::set<std::string> tensors;
  std::set<Phase> phases;
  for (const Symptom& symptom : symptoms) {
    if (!expectation.has_kind(symptom.kind)) expectation.kinds.push_back(symptom.kind);
    tensors.insert(symptom.tensor);
    if (symptom.phase) phases.insert(*symptom.phase);
  }
  if (!tensors.contains("")) expectation.tensors.assign(tensors.begin(), tensors.end());
  if (phases.size() == 1) expectation.phase = *phases.begin();
  // With room for noise, and none for a cliff behind a small slowdown.
  if (finding.slowdown) expectation.up_to = std::ceil(2 * finding.slowdown->factor);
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
  std::vector<Expectation> expectations;
  for (const Finding& finding : backend.findings) {
    if (!needs_draft(finding)) continue;
    Expectation& expectation = expectations.emplace_back();
    expectation.when =
        finding.is_intermittent() ? options_in_common(finding, features) : scope_of(finding);
    expectation.when.require(Term::equal(feature::kOp, finding.features[feature::kOp]));
    name_symptoms(expectation, finding);
    expectation.reason = fmt::format("{} ({})", finding.summary(), finding.detail);
    if (finding.slowdown) continue;
    // A flaky witness would pass, and so make the expectation stale.
    if (finding.symptom.kind != Kind::Flaky && finding.symptom.kind != Kind::Nondeterministic) {
      expectation.witness = finding.example;
    }
    if (!backend.cases || finding.is_intermittent()) continue;
    expectation.seen = cases_under(expectation.when, report, backend, features);
  }
  return expectations;
}

}  // namespace bagcheck
