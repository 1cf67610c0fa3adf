#include "query/inference.hpp"

#include <algorithm>
#include <map>

#include "query/common_features.hpp"

namespace bagcheck {
namespace {

/// For each value of one feature, the summed weights of the examples that have it.
using Votes = std::map<std::int64_t, double>;

/// Hill climbing: each step gives one feature its best term, or none.
class ConditionSearch {
 public:
  ConditionSearch(const Features& seed, std::span<const Example> examples, const Condition& assumed)
      : seed_(seed), examples_(examples), assumed_(assumed) {
    for (const Feature each : all_features()) {
      const auto differs = [&](const Example& other) { return other.features[each] != seed[each]; };
      // That no value is negative, say, may let a fault show, but is not its cause.
      const bool is_absence = each->derived && each->type == FeatureType::Flag && !seed.has(each);
      if (seed[each] == kAbsent || is_absence) continue;
      if (assumed.find(each) != nullptr || std::ranges::any_of(examples, differs))
        features_.push_back(each);
    }
  }

  Condition run() const {
    Condition best = climbed(assumed_);
    const auto consider = [&](const Condition& other) {
      if (score_of(other) > score_of(best)) best = other;
    };
    consider(climbed({}));
    // Another term may do the work of two.
    for (const Condition start = best; const Term& term : start.terms()) {
      Condition shorter = best;
      shorter.drop(term.feature);
      consider(climbed(climbed(shorter, &*term.feature)));
    }
    return best;
  }

 private:
  double cost_of(const Term& term) const {
    const Term* assumed = assumed_.find(term.feature);
    if (assumed != nullptr && term == *assumed) return -0.25;
    const double cost = assumed != nullptr ? 0.5 : kTermCost + (term.feature->derived ? 0.25 : 0);
    const bool two_bounds = term.most != kUnbounded && (term.least > 0 || assumed != nullptr);
    return cost + (two_bounds ? kTermCost : 0);
  }

  double score_of(const Condition& condition) const {
    double score = 0;
    for (const Term& term : condition.terms()) score -= cost_of(term);
    for (const Example& each : examples_)
      score += condition.matches(each.features) ? each.weight : 0;
    return score;
  }

  /// It names only values that were seen to be wanted.
  Term choice_among(Feature feature, const Votes& votes) const {
    Term term = Term::equal(feature, seed_[feature]);
    bool all_set_are_wanted = feature->is_optional() && seed_.has(feature);
    for (const auto& [value, weight] : votes) {
      if (value != kAbsent && weight > 0) term.allowed |= Term::equal(feature, value).allowed;
      all_set_are_wanted = all_set_are_wanted && (value <= 0 || weight >= 0);
    }
    if (all_set_are_wanted) term.allowed |= Term::any(feature).allowed - 1;
    return term;
  }

  /// The last value, going outwards from the seed's, up to which the weights sum highest.
  template <typename Iterator>
  static Iterator best_end(const Iterator& own, const Iterator& end) {
    Iterator best = own;
    double gain = 0;
    for (Iterator each = std::next(own); each != end && each->first != kAbsent; ++each) {
      gain += each->second;
      if (gain > 0) std::tie(best, gain) = std::pair(each, 0.0);
    }
    return best;
  }

  std::vector<Term> candidates_for(Feature feature, const Votes& votes) const {
    std::vector<Term> terms;
    if (const Term* assumed = assumed_.find(feature)) terms.push_back(*assumed);
    if (!feature->is_count()) {
      const Term term = choice_among(feature, votes);
      const auto is_ruled_out = [&](const auto& vote) {
        return vote.first != kAbsent && !term.allows(vote.first);
      };
      if (std::ranges::any_of(votes, is_ruled_out)) terms.push_back(term);
      return terms;
    }
    const auto own = votes.find(seed_[feature]);
    const std::int64_t least = best_end(std::reverse_iterator(std::next(own)), votes.rend())->first;
    const auto above = std::next(best_end(own, votes.end()));
    if (least > votes.upper_bound(kAbsent)->first) terms.push_back({feature, 0, least});
    if (above == votes.end()) return terms;
    terms.push_back({feature, 0, 0, above->first - 1});
    terms.push_back({feature, 0, least, above->first - 1});
    return terms;
  }

  /// The examples that the condition matches, whatever their value of the feature.
  Votes votes_on(Feature feature, const Condition& condition) const {
    Votes votes = {{seed_[feature], 0}};
    for (const Example& each : examples_) {
      const auto allows = [&](const Term& term) {
        return term.feature == feature || term.allows(each.features[term.feature]);
      };
      if (std::ranges::all_of(condition.terms(), allows))
        votes[each.features[feature]] += each.weight;
    }
    return votes;
  }

  Condition climbed(Condition condition, const FeatureSpec* barred = nullptr) const {
    while (true) {
      Condition next = condition;
      double most_gain = 1e-6;
      for (const Feature feature : features_) {
        if (&*feature == barred) continue;
        const Votes votes = votes_on(feature, condition);
        const auto score_with = [&](const Term* term) {
          double score = term != nullptr ? -cost_of(*term) : 0;
          for (const auto& [value, weight] : votes)
            score += !term || term->allows(value) ? weight : 0;
          return score;
        };
        const double now = score_with(condition.find(feature));
        const auto consider = [&](const Term* term) {
          if (score_with(term) - now <= most_gain) return;
          most_gain = score_with(term) - now + 1e-6;
          next = condition;
          next.drop(feature);
          if (term != nullptr) next.require(*term);
        };
        consider(nullptr);
        for (const Term& term : candidates_for(feature, votes)) consider(&term);
      }
      if (next == condition) return condition;
      condition = std::move(next);
    }
  }

  const Features& seed_;
  std::span<const Example> examples_;
  const Condition& assumed_;
  /// Those that could have a term.
  std::vector<Feature> features_;
};

}  // namespace

Condition infer_condition(const Features& seed, std::span<const Example> examples,
                          const Condition& assumed) {
  return ConditionSearch(seed, examples, assumed).run();
}

Condition unusual_features(const Features& features) {
  Condition condition;
  for (const FeatureSpec& spec : feature_specs()) {
    const std::int64_t value = features[spec];
    const bool is_repetition = spec.derived && spec.is_count();
    if (spec == feature::kOp || value == kAbsent || value == spec.plain || is_repetition) continue;
    Term term = Term::equal(spec, value);
    if (spec.is_count() && value > 0) term.most = kUnbounded;
    condition.require(term);
  }
  return condition;
}

}  // namespace bagcheck
