#include "engine/trigger.hpp"

#include "ops/registry.hpp"

namespace bagcheck {
namespace {

/// The values that a valid case can have in place of this one.
Term alternatives_to(Feature feature, std::int64_t value) {
  Term term = Term::any(feature);
  if (spec_of(feature).values.data() != EnumNames<DType>::kNames.data()) return term;
  for (std::int64_t other = 0; other < std::ssize(EnumNames<DType>::kNames); ++other) {
    const auto dtype = static_cast<DType>(other);
    const bool alike =
        is_floating(dtype) == is_floating(static_cast<DType>(value)) && dtype <= DType::Int32;
    if (!alike && other != value) term.allowed &= ~Term::equal(feature, other).allowed;
  }
  return term;
}

void exclude(Condition& trigger, Feature feature, std::int64_t failing, std::int64_t passing) {
  Term term = alternatives_to(feature, failing);
  if (spec_of(feature).type != FeatureType::Count) {
    term.allowed &= ~Term::equal(feature, passing).allowed;
  } else if (passing > failing) {
    term.most = passing - 1;
  } else {
    term.least = passing + 1;
  }
  trigger.require(term);
}

}  // namespace

Condition unusual_features(const Features& features) {
  Condition condition;
  for (const FeatureSpec& spec : feature_specs()) {
    const std::int64_t value = features[spec.feature];
    if (spec.feature == Feature::Op || value == kAbsent || value == spec.plain) continue;
    Term term = Term::equal(spec.feature, value);
    if (spec.type == FeatureType::Count && value > 0) term.most = kUnbounded;
    condition.require(term);
  }
  return condition;
}

Condition find_trigger(const Case& minimal, Probe& probe, const Method& method) {
  const Operator& op = operator_of(minimal);
  const Features features = op.features(minimal);
  Condition trigger = unusual_features(features);
  std::vector<Features> failing = {features};
  std::vector<std::pair<Feature, Features>> passing;
  for (const Variation& variation : op.variations(minimal)) {
    const Probe::Answer answer = probe.ask(variation.test_case, method);
    if (answer == Probe::Answer::Shows) {
      trigger.cover(failing.emplace_back(op.features(variation.test_case)));
    } else if (answer == Probe::Answer::Passes && variation.varied) {
      passing.emplace_back(*variation.varied, op.features(variation.test_case));
    }
  }
  const std::vector<Term> terms = trigger.terms();
  for (const Term& term : terms) {
    if (term == alternatives_to(term.feature, features[term.feature])) trigger.drop(term.feature);
  }
  // Against the widened trigger, so that the order of the exclusions does not matter.
  const Condition widened = trigger;
  for (const auto& [varied, other] : passing) {
    if (other[varied] == kAbsent || !widened.matches(other)) continue;
    Condition narrower = trigger;
    exclude(narrower, varied, features[varied], other[varied]);
    if (std::ranges::all_of(failing,
                            [&](const Features& each) { return narrower.matches(each); })) {
      trigger = narrower;
    }
  }
  return trigger;
}

}  // namespace bagcheck
