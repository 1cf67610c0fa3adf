#pragma once

#include <span>
#include <variant>
#include <vector>

#include "ops/lookup/generator/lookalike.hpp"
#include "ops/lookup/generator/recipe.hpp"
#include "ops/lookup/lookup.hpp"

// The fixed targets of a run.
namespace bagcheck::lookup {

/// Sparse with scale_grad_by_freq, which a backend may refuse.
struct Unimplemented {};
/// A table with more than this many elements.
struct HugeTable {
  std::int64_t elements;
};

/// Something that every run has, with these choices if the operator allows them.
struct Target {
  std::variant<LargeAxis, Rule, Difference, Unimplemented, HugeTable> what;
  ChoiceSet pinned{};

  bool is_costly() const;
  /// The choices that suit it, without those that would mask a fault.
  ChoiceSet allowed_in(const ChoiceSpace& space) const;
};

std::vector<Target> targets_of(const ChoiceSpace& space, std::span<const Rule> rules, Size size);

}  // namespace bagcheck::lookup
