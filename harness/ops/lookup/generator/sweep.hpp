#pragma once

#include <span>
#include <variant>
#include <vector>

#include "generate/case_generator.hpp"
#include "ops/lookup/generator/lookalike.hpp"
#include "ops/lookup/generator/model_shapes.hpp"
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

/// A valid case with the target's pinned choices.
struct Valid {};

/// A rule that is broken in a case large enough for a parallel loop, where raising is harder.
struct ParallelViolation {
  Rule rule;
};

/// Something that every run has, with these choices if the operator allows them.
struct Target {
  std::variant<LargeAxis, Rule, ParallelViolation, Difference, Unimplemented, HugeTable, ModelShape,
               Valid>
      what;
  ChoiceSet pinned{};
  Turn turn = Turn::Any;

  /// The choices that suit it, without those that would mask a fault. Null if there are none.
  std::optional<ChoiceSet> allowed_in(const ChoiceSpace& space) const;
};

std::vector<Target> targets_of(const ChoiceSpace& space, OpName op, std::span<const Rule> rules,
                               Size size);

}  // namespace bagcheck::lookup
