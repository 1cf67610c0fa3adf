#include "gate/fallback_rules.hpp"

#include <algorithm>
#include <iterator>

namespace bagcheck {
namespace {

using Cells = std::set<Cell>;
using Samples = std::vector<Features>;

Cells difference(const Cells& left, const Cells& right) {
  Cells cells;
  std::ranges::set_difference(left, right, std::inserter(cells, cells.end()));
  return cells;
}

Cells intersection(const Cells& left, const Cells& right) {
  return difference(left, difference(left, right));
}

Samples samples_of(const Cells& cells, std::int64_t op) {
  Samples samples;
  for (const Cell cell : cells) {
    const Features features = *features_of_cell(cell);
    if (features[feature::kOp] == op) samples.push_back(features);
  }
  return samples;
}

/// The term of the feature that the sample meets.
Term term_for(const Features& sample, Feature feature) {
  Term term = Term::equal(feature, sample[feature]);
  if (feature->is_optional() && sample.has(feature)) {
    term.allowed = Term::any(feature).allowed - 1;
  }
  return term;
}

std::int64_t matches_among(const Condition& condition, const Samples& samples) {
  return std::ranges::count_if(samples,
                               [&](const Features& sample) { return condition.matches(sample); });
}

/// Starts from all of the seed's options, and drops them while no counterexample gets in, each time
/// the one that lets most examples in.
Condition generalized(const Features& seed, const Samples& examples,
                      const Samples& counterexamples) {
  Condition rule;
  for (const Feature feature : cell_features()) {
    if (feature != feature::kOp && seed[feature] != kAbsent) rule.require(term_for(seed, feature));
  }
  while (true) {
    std::optional<Condition> best;
    std::int64_t most = 0;
    for (const Term& term : rule.terms()) {
      Condition wider = rule;
      wider.drop(term.feature);
      if (matches_among(wider, counterexamples) > 0) continue;
      // An option that is on is the likelier cause, so of equals the plain one goes.
      const std::int64_t score =
          2 * matches_among(wider, examples) + (term.allows(term.feature->plain) ? 1 << 20 : 0);
      if (score > most) std::tie(best, most) = std::pair(wider, score);
    }
    if (!best) return rule;
    rule = *best;
  }
}

std::vector<Condition> cover(Samples examples, const Samples& counterexamples) {
  const Samples all = examples;
  // The plainest example has one cause; one with every option on has them all.
  std::ranges::stable_sort(examples, {}, [](const Features& sample) {
    return std::ranges::count_if(cell_features(),
                                 [&](Feature each) { return sample[each] != each->plain; });
  });
  std::vector<Condition> rules;
  while (!examples.empty()) {
    rules.push_back(generalized(examples.front(), all, counterexamples));
    std::erase_if(examples, [&](const Features& sample) { return rules.back().matches(sample); });
  }
  for (std::size_t index = rules.size(); index-- > 0;) {
    std::vector<Condition> others = rules;
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(index));
    if (std::ranges::all_of(all,
                            [&](const Features& sample) { return any_matches(others, sample); })) {
      rules = std::move(others);
    }
  }
  return rules;
}

void add_rules(Phase phase, const Cells& fallen, const Cells& native,
               std::vector<FallbackRule>& rules) {
  const Names ops = feature::kOp.values;
  for (std::int64_t op = 0; op < std::ssize(ops); ++op) {
    const std::string name(ops[static_cast<std::size_t>(op)]);
    for (Condition& when :
         cover(samples_of(difference(fallen, native), op), samples_of(native, op))) {
      rules.push_back({name, phase, std::move(when)});
    }
    if (!samples_of(intersection(fallen, native), op).empty()) {
      rules.push_back({name, phase, {}, false});
    }
  }
}

}  // namespace

std::vector<FallbackRule> fallback_rules(const ExecutionTable& table) {
  std::vector<FallbackRule> rules;
  for (const Phase phase : {Phase::Forward, Phase::Backward}) {
    add_rules(phase, table.of(phase).fallback, table.of(phase).native, rules);
  }
  return rules;
}

std::vector<FallbackRule> lost_kernels(const ExecutionTable& before, const ExecutionTable& after,
                                       bool same_cases) {
  std::vector<FallbackRule> rules;
  for (const Phase phase : {Phase::Forward, Phase::Backward}) {
    const PassExecution& old = before.of(phase);
    const PassExecution& now = after.of(phase);
    const Cells was_native = difference(old.native, old.fallback);
    Cells lost = intersection(was_native, now.fallback);
    if (!same_cases && !intersection(old.native, old.fallback).empty() &&
        !intersection(now.native, now.fallback).empty()) {
      lost.clear();
    }
    // A rule must not take in cells that fell back all along.
    Cells kept = now.native;
    kept.insert(old.fallback.begin(), old.fallback.end());
    add_rules(phase, lost, kept, rules);
  }
  return rules;
}

std::vector<FallbackRule> gained_kernels(const ExecutionTable& before,
                                         const ExecutionTable& after) {
  return lost_kernels(after, before, false);
}

}  // namespace bagcheck
