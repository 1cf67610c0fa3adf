#include "generate/covering.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "generate/draw.hpp"
#include "support/split_mix.hpp"

namespace bagcheck {
namespace {

constexpr int kAttemptsPerCombination = 200;
constexpr int kCandidatesForACostlyCase = 12;
constexpr int kCandidatesForADenseCase = 100;

}  // namespace

Covering::Covering(const ChoiceSpace& space, Draw& draw) : space_(space) {
  struct Choice {
    std::size_t dimension;
    ChoiceSet value;
    bool main;
  };
  std::vector<Choice> choices;
  for (std::size_t index = 0; index < space.dimensions().size(); ++index) {
    const Dimension& dimension = space.dimensions()[index];
    // A dimension with one value is one that the operator does not have.
    if ((space.values_of(index) & space.everything()).count() < 2) continue;
    for (std::size_t value = 0; value < dimension.weights.size(); ++value) {
      const ChoiceSet one = ChoiceSet().set(space.bit(index, value));
      if ((one & space.everything()).any()) choices.push_back({index, one, dimension.main});
    }
  }
  for (auto first = choices.begin(); first != choices.end(); ++first) {
    for (auto second = first + 1; second != choices.end(); ++second) {
      if (second->dimension == first->dimension) continue;
      add_if_valid(first->value | second->value);
      for (auto third = second + 1; first->main && second->main && third != choices.end();
           ++third) {
        if (third->main && third->dimension != second->dimension) {
          add_if_valid(first->value | second->value | third->value);
        }
      }
    }
  }
  SplitMix(draw(short_seed())).shuffle(open_);
  std::ranges::stable_partition(open_, [&](const Combination& combination) {
    return (combination.values & space.costly()).any();
  });
}

void Covering::add_if_valid(const ChoiceSet& values) {
  auto compatible = space_.narrowed(space_.pinned(space_.everything(), values));
  if (!compatible) return;
  open_.push_back({values, space_.avoiding(*compatible, space_.masking() & ~values)});
  ++(values.count() == 2 ? pairs_ : triples_).valid;
}

std::optional<ChoiceSet> Covering::next_choices(Draw& draw) {
  if (!open_.empty() && ++attempts_ > kAttemptsPerCombination) {
    missed_.push_back(open_.back());
    open_.pop_back();
    attempts_ = 1;
  }
  if (open_.empty()) return std::nullopt;
  const ChoiceSet& compatible = open_.back().compatible;
  const auto cheap = space_.narrowed(compatible & ~space_.costly());
  // A costly case is worth the search for one that covers much, so that few of them are needed.
  const int candidates = cheap || attempts_ > 3 ? 1 : kCandidatesForACostlyCase;
  ChoiceSet best = draw(space_.any_choices(cheap.value_or(compatible)));
  std::int64_t most = 0;
  for (int candidate = 1; candidate < candidates; ++candidate) {
    const ChoiceSet choices = draw(space_.any_choices(compatible));
    const std::int64_t gain = std::ranges::count_if(open_, [&](const Combination& combination) {
      return combination.occurs_in(choices) && (combination.values & space_.costly()).any();
    });
    if (gain > most) std::tie(best, most) = std::pair(choices, gain);
  }
  return best;
}

std::optional<ChoiceSet> Covering::densest_choices(Draw& draw) const {
  if (open_.empty()) return std::nullopt;
  const auto any = space_.any_choices(space_.avoiding(space_.everything(), space_.masking()));
  ChoiceSet main;
  for (std::size_t index = 0; index < space_.dimensions().size(); ++index) {
    if (space_.dimensions()[index].main) main |= space_.values_of(index);
  }
  std::vector<Combination> pairs;
  std::ranges::copy_if(open_, std::back_inserter(pairs),
                       [](const Combination& each) { return each.values.count() == 2; });
  std::optional<ChoiceSet> best;
  std::int64_t most = 0;
  for (int candidate = 0; candidate < kCandidatesForADenseCase; ++candidate) {
    const ChoiceSet choices = draw(any);
    std::int64_t gain = 0;
    for (const Combination& pair : pairs) {
      // Or the many values of the minor dimensions would decide.
      if (pair.occurs_in(choices)) gain += std::int64_t{1} << 2 * (pair.values & main).count();
    }
    if (gain > most) std::tie(best, most) = std::pair(choices, gain);
  }
  return best;
}

void Covering::credit(const ChoiceSet& choices, bool selected) {
  attempts_ = 0;
  std::erase_if(open_, [&](const Combination& combination) {
    if (!combination.occurs_in(choices)) return false;
    if (selected) {
      ++(combination.values.count() == 2 ? pairs_ : triples_).covered;
    } else {
      missed_.push_back(combination);
    }
    return true;
  });
}

void Covering::tally(std::string_view op, Coverage& coverage) const {
  coverage.pairs.valid += pairs_.valid;
  coverage.pairs.covered += pairs_.covered;
  coverage.triples.valid += triples_.valid;
  coverage.triples.covered += triples_.covered;
  for (const auto* holes : {&missed_, &open_}) {
    for (const Combination& hole : *holes) {
      if (coverage.holes.size() == Coverage::kListedHoles) return;
      coverage.holes.push_back(fmt::format("{}: {}", op, space_.describe(hole.values)));
    }
  }
}

}  // namespace bagcheck
