#include "triage/trigger.hpp"

#include <set>
#include "ops/registry.hpp"

namespace bagcheck {
namespace {

/// The values that a valid case can have in place of this one.
Term alternatives_to(Feature feature, std::int64_t value) {
  Term term = Term::any(feature);
  if (feature->values.data() != names_of<DType>().data()) return term;
  for (std::int64_t other = 0; other < std::ssize(names_of<DType>()); ++other) {
    const auto dtype = static_cast<DType>(other);
    const bool alike =
        is_floating(dtype) == is_floating(static_cast<DType>(value)) && dtype <= DType::Int32;
    if (!alike && other != value) term.allowed &= ~Term::equal(feature, other).allowed;
  }
  return term;
}

void exclude(Condition& trigger, Feature feature, std::int64_t failing, std::int64_t passing) {
  Term term = alternatives_to(feature, failing);
  if (!feature->is_count()) {
    term.allowed &= ~Term::equal(feature, passing).allowed;
  } else if (passing > failing) {
    term.most = passing - 1;
  } else {
    term.least = passing + 1;
  }
  trigger.require(term);
}

/// One mistake gives one wrong result, whichever of the options that agree on a case is asked for.
bool is_other_fault(const FailingRun& minimal, const FailingRun& neighbour) {
  if (!minimal.discrepancy.result) return false;
  const OracleTensor* own = minimal.prepared.oracle().find(*minimal.discrepancy.result);
  const OracleTensor* other = neighbour.prepared.oracle().find(*minimal.discrepancy.result);
  return own != nullptr && other != nullptr && own->values == other->values &&
         !minimal.discrepancy.fingerprint.agrees_with(neighbour.discrepancy.fingerprint);
}

/// Null unless two runs of the case give the same wrong values.
std::optional<FailingRun> repeatable_failure(const Case& minimal, SymptomChecker& checker,
                                             const Method& method) {
  if (!checker.symptom().is_about_values() || !checker.shows(minimal, method)) return std::nullopt;
  const Fingerprint first = checker.failing_run()->discrepancy.fingerprint;
  const bool steady = checker.shows(minimal, {WorkerPool::Worker::Fresh, 1, method.lookalike}) &&
                      first.agrees_with(checker.failing_run()->discrepancy.fingerprint);
  return steady ? checker.failing_run() : std::nullopt;
}

}  // namespace

std::optional<Term> Trigger::option_of_other_fault(const Features& features) const {
  for (const Term& term : other_faults) {
    if (term.allows(features[term.feature])) return term;
  }
  return std::nullopt;
}

Condition unusual_features(const Features& features) {
  Condition condition;
  for (const FeatureSpec& spec : feature_specs()) {
    const std::int64_t value = features[spec];
    if (spec == feature::kOp || value == kAbsent || value == spec.plain) continue;
    Term term = Term::equal(spec, value);
    if (spec.is_count() && value > 0) term.most = kUnbounded;
    condition.require(term);
  }
  return condition;
}

Trigger find_trigger(const Case& minimal, SymptomChecker& checker, const Method& method) {
  const OperatorSpec& op = operator_of(minimal);
  const Features features = features_of(minimal);
  Condition trigger = unusual_features(features);
  std::vector<Features> failing = {features};
  std::vector<std::pair<Feature, Features>> passing;
  std::vector<Term> other_faults;
  std::set<Feature> fails_somewhere;
  const std::optional<FailingRun> own = repeatable_failure(minimal, checker, method);
  for (Variation& variation : op.variations(minimal)) {
    variation.test_case.deterministic = minimal.deterministic;
    SymptomChecker::Answer answer = checker.ask(variation.test_case, method);
    if (answer == SymptomChecker::Answer::Shows && own && variation.keeps_wrong_result &&
        is_other_fault(*own, *checker.failing_run())) {
      other_faults.push_back(
          Term::equal(*variation.varied, features_of(variation.test_case)[*variation.varied]));
      answer = SymptomChecker::Answer::Passes;
    }
    if (answer == SymptomChecker::Answer::Shows) {
      if (variation.moves_values) fails_somewhere.insert(*variation.varied);
      trigger.cover(failing.emplace_back(features_of(variation.test_case)));
    } else if (answer == SymptomChecker::Answer::Passes && variation.varied) {
      passing.emplace_back(*variation.varied, features_of(variation.test_case));
    }
  }
  const std::vector<Term> terms = trigger.terms();
  for (const Term& term : terms) {
    if (term == alternatives_to(term.feature, features[term.feature])) trigger.drop(term.feature);
  }
  std::erase_if(passing, [&](const auto& each) { return fails_somewhere.contains(each.first); });
  // Against the widened trigger, so that the order of the exclusions does not matter.
  const Condition widened = trigger;
  for (const auto& [varied, other] : passing) {
    // Another dtype rounds the values, and so changes what they are like.
    if (other[varied] == kAbsent || (varied != feature::kDType && !widened.matches(other)))
      continue;
    Condition narrower = trigger;
    exclude(narrower, varied, features[varied], other[varied]);
    if (std::ranges::all_of(failing,
                            [&](const Features& each) { return narrower.matches(each); })) {
      trigger = narrower;
    }
  }
  return {trigger, other_faults};
}

}  // namespace bagcheck
