#pragma once

#include <span>

#include "generate/choice_space.hpp"
#include "generate/constraints.hpp"

// From conditions on a case's features to limits on a generator's choices.
namespace bagcheck {

/// Every case with these choices has the feature within the range. Without choices, every case has.
struct ChoiceFact {
  ChoiceSet choices;
  Feature feature;
  std::int64_t least;
  std::int64_t most = least;
};

/// Without the choices whose cases are, by the facts, certain to break the constraints. Null if
/// none are left.
std::optional<ChoiceSpace> constrained(ChoiceSpace space, std::span<const ChoiceFact> facts,
                                       const Constraints& constraints);

}  // namespace bagcheck
