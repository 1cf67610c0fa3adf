#include "query/condition.hpp"

#include <algorithm>

namespace bagcheck {

Term Term::any(Feature feature) {
  return {feature, (std::uint64_t{1} << spec_of(feature).values.size()) - 1};
}

bool Term::allows(std::int64_t value) const {
  if (value == kAbsent) return false;
  if (spec_of(feature).type == FeatureType::Count) return value >= least && value <= most;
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

bool Condition::matches(const Features& features) const {
  return std::ranges::all_of(terms_,
                             [&](const Term& term) { return term.allows(features[term.feature]); });
}

bool Condition::implies(const Condition& other) const {
  return std::ranges::all_of(other.terms_, [&](const Term& wider) {
    const Term* term = find(wider.feature);
    return term != nullptr && (term->allowed & ~wider.allowed) == 0 && term->least >= wider.least &&
           term->most <= wider.most;
  });
}

Condition without_implied_terms(const Condition& condition) {
  using enum Feature;
  constexpr std::array<std::pair<Feature, Feature>, 15> kImplications = {
      {{WeightGrad, Backward},
       {PerSampleWeightsGrad, Backward},
       {GradOutputLayout, Backward},
       {PerSampleWeightsGrad, PerSampleWeights},
       {PerSampleWeightsLayout, PerSampleWeights},
       {PaddingUsed, PaddingIdx},
       {PaddingOnlyBag, PaddingUsed},
       {EmptyFirstBag, EmptyBag},
       {EmptyMiddleBag, EmptyBag},
       {EmptyLastBag, EmptyBag},
       {WideMaxNorm, MaxNorm},
       {NormType, MaxNorm},
       {BagLength, Indices},
       {RowUses, Indices},
       {TiedMax, Mode}}};
  Condition shorter = condition;
  for (const auto& [strong, weak] : kImplications) {
    const Term* cause = condition.find(strong);
    const Term* effect = condition.find(weak);
    if (cause == nullptr || effect == nullptr || cause->allows(0)) continue;
    const bool implied = spec_of(weak).type == FeatureType::Count
                             ? effect->least <= cause->least && effect->most == kUnbounded
                             : weak == Mode || effect->allowed == Term::any(weak).allowed - 1;
    if (implied) shorter.drop(weak);
  }
  if (const Term* indices = condition.find(Indices); indices != nullptr && indices->most == 0) {
    for (const Feature follows : {BagLength, RowUses, EmptyBag, EmptyFirstBag, EmptyLastBag}) {
      shorter.drop(follows);
    }
  }
  return shorter;
}

bool any_matches(std::span<const Condition> conditions, const Features& features) {
  return std::ranges::any_of(
      conditions, [&](const Condition& condition) { return condition.matches(features); });
}

}  // namespace bagcheck
