#include "generate/choice_facts.hpp"

namespace bagcheck {
namespace {

/// A condition that takes more sets than this to spell out is left to the plan's own check.
constexpr std::size_t kMostSetsOfACondition = 256;

bool always_meets(const ChoiceFact& fact, const Term& term) {
  return fact.feature == term.feature && term.allows(fact.least) && term.allows(fact.most);
}

bool never_meets(const ChoiceFact& fact, const Term& term) {
  if (fact.feature != term.feature) return false;
  if (fact.least == fact.most) return !term.allows(fact.least);
  return fact.most < term.least || fact.least > term.most;
}

std::vector<ChoiceSet> choices_that_meet(const Condition& condition, const ChoiceSpace& space,
                                         std::span<const ChoiceFact> facts) {
  std::vector<ChoiceSet> sets = {ChoiceSet()};
  for (const Term& term : condition.terms()) {
    std::vector<ChoiceSet> narrower;
    for (const ChoiceFact& fact : facts) {
      if (!always_meets(fact, term)) continue;
      for (const ChoiceSet& set : sets) {
        if (const auto both = space.intersection(set, fact.choices)) narrower.push_back(*both);
      }
    }
    if (narrower.size() > kMostSetsOfACondition) return {};
    sets = std::move(narrower);
  }
  return sets;
}

}  // namespace

std::optional<ChoiceSpace> constrained(ChoiceSpace space, std::span<const ChoiceFact> facts,
                                       const Constraints& constraints) {
  for (const Term& term : constraints.only.terms()) {
    for (const ChoiceFact& fact : facts) {
      if (never_meets(fact, term)) space.forbid(fact.choices);
    }
  }
  for (const Condition& condition : constraints.excluded) {
    for (const ChoiceSet& set : choices_that_meet(condition, space, facts)) space.forbid(set);
  }
  const auto possible = space.narrowed(space.everything());
  if (!possible) return std::nullopt;
  space.ban(~*possible);
  return space;
}

}  // namespace bagcheck
