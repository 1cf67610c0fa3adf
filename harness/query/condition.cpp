#include "query/condition.hpp"

#include <algorithm>

namespace bagcheck {

Term Term::any(Feature feature) {
  return {feature, (std::uint64_t{1} << feature->values.size()) - 1};
}

bool Term::allows(std::int64_t value) const {
  if (value == kAbsent) return false;
  if (feature->is_count()) return value >= least && value <= most;
  return (allowed >> value & 1) != 0;
}

Condition::Condition(std::initializer_list<Term> terms) {
  for (const Term& term : terms) require(term);
}

const Term* Condition::find(Feature feature) const {
  const auto found = std::ranges::find(terms_, feature, &Term::feature);
  return found == terms_.end() ? nullptr : &*found;
}

void Condition::require(const Term& term) {
  const auto place = std::ranges::lower_bound(terms_, term.feature, {}, &Term::feature);
  if (place == terms_.end() || place->feature != term.feature) {
    terms_.insert(place, term);
    return;
  }
  place->allowed &= term.allowed;
  place->least = std::max(place->least, term.least);
  place->most = std::min(place->most, term.most);
}

void Condition::drop(Feature feature) {
  std::erase_if(terms_, [&](const Term& term) { return term.feature == feature; });
}

void Condition::cover(const Features& features) {
  Condition exact;
  for (const Term& term : terms_) {
    const std::int64_t value = features[term.feature];
    if (value != kAbsent) exact.require(Term::equal(term.feature, value));
  }
  cover(exact);
}

void Condition::cover(const Condition& other) {
  std::vector<Term> widened;
  for (Term term : terms_) {
    const Term* theirs = other.find(term.feature);
    if (theirs == nullptr) continue;
    term.allowed |= theirs->allowed;
    term.least = std::min(term.least, theirs->least);
    // One case above an upper bound refutes it; moving the bound would only track the samples.
    if (theirs->most > term.most) term.most = kUnbounded;
    // A count of one is the plain case, not a trigger.
    if (term.least == 1 && term.most == kUnbounded) continue;
    if (term != Term::any(term.feature)) widened.push_back(term);
  }
  terms_ = std::move(widened);
}

bool Condition::matches(const Features& features, std::optional<std::size_t> step) const {
  const auto is_met_by = [&](const Features& each) {
    return std::ranges::all_of(terms_,
                               [&](const Term& term) { return term.allows(each[term.feature]); });
  };
  const std::span<const Features> calls = features.calls();
  if (std::ranges::none_of(calls, is_met_by)) return is_met_by(features);
  return !step || is_met_by(calls[*step]);
}

bool Condition::is_possible() const {
  return std::ranges::all_of(terms_, [](const Term& term) {
    return term.feature->is_count() ? term.least <= term.most : term.allowed != 0;
  });
}

Condition both(Condition one, const Condition& other) {
  for (const Term& term : other.terms()) one.require(term);
  return one;
}

bool Condition::implies(const Condition& other) const {
  return std::ranges::all_of(other.terms_, [&](const Term& wider) {
    const Term* term = find(wider.feature);
    return term != nullptr && (term->allowed & ~wider.allowed) == 0 && term->least >= wider.least &&
           term->most <= wider.most;
  });
}

/// Whether every case that meets `cause` meets `effect`, whose feature it implies.
static bool follows_from(const Term& effect, const Term& cause) {
  const FeatureSpec& spec = *effect.feature;
  if (spec.is_count()) {
    return effect.least <= cause.least && effect.most == kUnbounded;
  }
  if (spec.type == FeatureType::Choice && !spec.is_optional()) return true;
  return effect.allowed == Term::any(spec).allowed - 1;
}

Condition without_implied_terms(const Condition& condition) {
  Condition shorter = condition;
  for (const Term& cause : condition.terms()) {
    for (const FeatureSpec* implied : cause.feature->implies) {
      const Term* effect = implied != nullptr ? condition.find(*implied) : nullptr;
      if (effect != nullptr && !cause.allows(0) && follows_from(*effect, cause))
        shorter.drop(*implied);
    }
    const FeatureSpec* needed = cause.feature->moot_without;
    const Term* size = needed != nullptr ? condition.find(*needed) : nullptr;
    if (size != nullptr && size->most == 0) shorter.drop(cause.feature);
  }
  return shorter;
}

bool any_matches(std::span<const Condition> conditions, const Features& features) {
  return std::ranges::any_of(
      conditions, [&](const Condition& condition) { return condition.matches(features); });
}

}  // namespace bagcheck
