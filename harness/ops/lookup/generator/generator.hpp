#pragma once

#include <span>
#include <variant>
#include <vector>

#include "generate/case_generator.hpp"
#include "ops/lookup/generator/recipe.hpp"
#include "ops/lookup/generator/twins.hpp"
#include "ops/lookup/lookup.hpp"

namespace bagcheck::lookup {

/// Sparse with scale_grad_by_freq, which a backend may refuse.
struct Unimplemented {};
/// A table with more than this many elements.
struct HugeTable {
  std::int64_t elements;
};

/// Something that every run has, with these choices if the operator allows them.
struct Target {
  std::variant<Extent, Rule, Difference, Unimplemented, HugeTable> what;
  ChoiceSet pinned{};

  bool is_costly() const;
};

std::vector<Target> sweep_targets(const ChoiceSpace& space, std::span<const Rule> rules, Size size);

/// Makes groups of lookups for one operator.
struct Generator {
  const ChoiceSpace& space;
  OpName op;
  /// Those that the operator enforces.
  std::span<const Rule> rules;
  Size limit;

  std::vector<Lookup> explore(const ChoiceSet& allowed, SplitMix& random) const;
  std::vector<Lookup> hit(const Target& target, SplitMix& random) const;
  /// A lookup with exactly these choices, if it came out sharp.
  std::optional<Lookup> cover(const ChoiceSet& choices, SplitMix& random) const;
};

}  // namespace bagcheck::lookup
