#include "gate/fallback_rules.hpp"
#include "query/inference.hpp"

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

std::vector<Condition> cover(Samples examples, const Samples& counterexamples) {
  const Samples all = examples;
  // Any one counterexample outweighs all the examples.
  std::vector<Example> weighted;
  for (const Features& each : all) weighted.push_back({each, 2 * kTermCost});
  for (const Features& each : counterexamples) weighted.push_back({each, -1e9});
  // The plainest example has one cause; one with every option on has them all.
  std::ranges::stable_sort(examples, {}, [](const Features& sample) {
    return std::ranges::count_if(cell_features(),
                                 [&](Feature each) { return sample[each] != each->plain; });
  });
  std::vector<Condition> rules;
  while (!examples.empty()) {
    rules.push_back(infer_condition(examples.front(), weighted));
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

void add_rules(Phase phase, bool waits, const Cells& fallen, const Cells& native,
               std::vector<FallbackRule>& rules) {
  const Names ops = feature::kOp.values;
  for (std::int64_t op = 0; op < std::ssize(ops); ++op) {
    const std::string name(ops[static_cast<std::size_t>(op)]);
    for (Condition& when :
         cover(samples_of(difference(fallen, native), op), samples_of(native, op))) {
      rules.push_back({name, phase, std::move(when), true, waits});
    }
    if (!samples_of(intersection(fallen, native), op).empty()) {
      rules.push_back({name, phase, {}, false, waits});
    }
  }
}

}  // namespace

std::vector<FallbackRule> fallback_rules(const ExecutionTable& table) {
  std::vector<FallbackRule> rules;
  for (const Phase phase : {Phase::Forward, Phase::Backward}) {
    add_rules(phase, table.of_waits, table.of(phase).fallback, table.of(phase).native, rules);
  }
  return rules;
}

void add_fallback_rules(BackendReport& backend) {
  backend.fallback_rules = fallback_rules(backend.execution);
  backend.wait_rules = fallback_rules(backend.waiting);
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
    add_rules(phase, after.of_waits, lost, kept, rules);
  }
  return rules;
}

std::vector<FallbackRule> gained_kernels(const ExecutionTable& before,
                                         const ExecutionTable& after) {
  return lost_kernels(after, before, false);
}

}  // namespace bagcheck
