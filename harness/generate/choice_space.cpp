#include "generate/choice_space.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include <algorithm>
#include "generate/draw.hpp"

namespace bagcheck {

rc::Gen<std::size_t> any_value_of(const Dimension& dimension) {
  std::vector<std::size_t> values;
  for (std::size_t value = 0; value < dimension.weights.size(); ++value) {
    values.insert(values.end(), static_cast<std::size_t>(dimension.weights[value]), value);
  }
  return rc::gen::elementOf(std::move(values));
}

ChoiceSpace::ChoiceSpace(std::vector<Dimension> dimensions) : dimensions_(std::move(dimensions)) {
  for (const Dimension& dimension : dimensions_) {
    const std::size_t first = goes_with_.size();
    ChoiceSet own;
    for (std::size_t value = 0; value < dimension.weights.size(); ++value) {
      own.set(first + value);
      everything_.set(first + value, dimension.weights[value] > 0);
    }
    for (std::size_t value = 0; value < dimension.weights.size(); ++value) {
      goes_with_.push_back((~own).set(first + value));
    }
    first_bit_.push_back(first);
    values_of_.push_back(own);
  }
}

ChoiceSet ChoiceSpace::pinned(ChoiceSet allowed, const ChoiceSet& values) const {
  for (const ChoiceSet& own : values_of_) {
    if ((own & values).any()) allowed &= ~own | values;
  }
  return allowed;
}

void ChoiceSpace::require(const ChoiceSet& these, const ChoiceSet& those) {
  const ChoiceSet excluded = ~pinned(ChoiceSet().set(), those);
  for (std::size_t index = 0; index < goes_with_.size(); ++index) {
    if (these[index]) goes_with_[index] &= ~excluded;
    if (excluded[index]) goes_with_[index] &= ~these;
  }
}

void ChoiceSpace::forbid(const ChoiceSet& values) {
  Forbidden parts;
  for (std::size_t dimension = 0; dimension < dimensions_.size(); ++dimension) {
    const ChoiceSet part = values & values_of_[dimension];
    if (part.any()) parts.emplace_back(dimension, part);
  }
  if (parts.size() > 1) return forbidden_.push_back(std::move(parts));
  ban(parts.empty() ? everything_ : values);
}

std::optional<ChoiceSet> ChoiceSpace::intersection(const ChoiceSet& one,
                                                   const ChoiceSet& other) const {
  const ChoiceSet either = one | other;
  const ChoiceSet both = pinned(pinned(either, one), other);
  const bool emptied = std::ranges::any_of(values_of_, [&](const ChoiceSet& own) {
    return (own & either).any() && (own & both).none();
  });
  return emptied ? std::nullopt : std::optional(both);
}

ChoiceSet ChoiceSpace::propagated(ChoiceSet allowed) const {
  for (ChoiceSet before; before != allowed;) {
    before = allowed;
    for (std::size_t dimension = 0; dimension < dimensions_.size(); ++dimension) {
      ChoiceSet supported;
      for (std::size_t value = 0; value < dimensions_[dimension].weights.size(); ++value) {
        if (allowed[bit(dimension, value)]) supported |= goes_with_[bit(dimension, value)];
      }
      allowed &= supported;
    }
    for (const Forbidden& parts : forbidden_) {
      const auto can_escape = [&](const auto& part) {
        return (allowed & values_of_[part.first] & ~part.second).any();
      };
      const auto ways_out = std::ranges::count_if(parts, can_escape);
      if (ways_out == 0) return {};
      if (ways_out == 1) allowed &= ~std::ranges::find_if(parts, can_escape)->second;
    }
  }
  return allowed;
}

const ChoiceSpace::Forbidden* ChoiceSpace::first_in_reach(const ChoiceSet& allowed) const {
  const auto found = std::ranges::find_if(forbidden_, [&](const Forbidden& parts) {
    return std::ranges::all_of(parts,
                               [&](const auto& part) { return (allowed & part.second).any(); });
  });
  return found == forbidden_.end() ? nullptr : &*found;
}

std::optional<ChoiceSet> ChoiceSpace::narrowed(const ChoiceSet& allowed) const {
  const ChoiceSet left = propagated(allowed);
  if (left.none()) return std::nullopt;
  const Forbidden* parts = first_in_reach(left);
  const bool possible = parts == nullptr || std::ranges::any_of(*parts, [&](const auto& part) {
                          return narrowed(left & ~part.second).has_value();
                        });
  return possible ? std::optional(left) : std::nullopt;
}

ChoiceSet ChoiceSpace::avoiding(ChoiceSet allowed, const ChoiceSet& unwanted) const {
  if (const auto without_any = narrowed(allowed & ~unwanted)) return *without_any;
  // The main dimensions come first, so it is one of them that is left with such a value.
  for (std::size_t dimension = dimensions_.size(); dimension-- > 0;) {
    const ChoiceSet own = allowed & unwanted & values_of_[dimension];
    if (own.any()) allowed = narrowed(allowed & ~own).value_or(allowed);
  }
  return allowed;
}

std::optional<ChoiceSet> ChoiceSpace::try_choices(ChoiceSet allowed, rc::Random& random,
                                                  Lookahead lookahead) const {
  for (std::size_t dimension = 0; dimension < dimensions_.size(); ++dimension) {
    const std::vector<int>& weights = dimensions_[dimension].weights;
    const auto weight = [&](std::size_t value) {
      return allowed[bit(dimension, value)] ? weights[value] : 0;
    };
    std::int64_t total = 0;
    for (std::size_t value = 0; value < weights.size(); ++value) total += weight(value);
    if (total == 0) return std::nullopt;
    std::size_t value = 0;
    auto left = static_cast<std::int64_t>(random.next() % static_cast<std::uint64_t>(total));
    for (; left >= weight(value); ++value) left -= weight(value);
    allowed &= goes_with_[bit(dimension, value)];
    if (lookahead == Lookahead::On) allowed = propagated(allowed);
  }
  return allowed.any() && first_in_reach(allowed) == nullptr ? std::optional(allowed)
                                                             : std::nullopt;
}

rc::Gen<ChoiceSet> ChoiceSpace::any_choices(const ChoiceSet& allowed) const {
  // Each pick changes the weights of the next, and a generator for each would be slow to build.
  return [this, allowed](const rc::Random& source, int /*size*/) {
    rc::Random random = source;
    for (int attempt = 0; attempt < 10'000; ++attempt) {
      // Starting over keeps the weights' proportions, and looking ahead finds what is rare.
      const auto choices =
          try_choices(allowed, random, attempt < 200 ? Lookahead::Off : Lookahead::On);
      if (choices) return rc::shrinkable::just(*choices);
    }
    throw std::logic_error("no choices go together among " + describe(allowed));
  };
}

std::size_t ChoiceSpace::value_in(const ChoiceSet& drawn, std::size_t dimension) const {
  std::size_t value = 0;
  while (!drawn.test(bit(dimension, value))) ++value;
  return value;
}

std::string ChoiceSpace::describe(const ChoiceSet& values) const {
  std::string text;
  for (std::size_t index = 0; index < dimensions_.size(); ++index) {
    const Dimension& dimension = dimensions_[index];
    for (std::size_t value = 0; value < dimension.weights.size(); ++value) {
      if (!values[bit(index, value)]) continue;
      text +=
          fmt::format("{}{}={}", text.empty() ? "" : ", ", dimension.name, dimension.values[value]);
    }
  }
  return text;
}

}  // namespace bagcheck
