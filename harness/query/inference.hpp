// Finds the condition that best tells two kinds of cases apart.
#pragma once

#include <span>

#include "query/condition.hpp"

namespace bagcheck {

struct Example {
  Features features;
  /// What it costs to get this case wrong. Positive if the condition should match it, and negative
  /// if it should not. A term must save more than kTermCost.
  double weight;
};

inline constexpr double kTermCost = 2.5;

/// The condition that matches `seed` at the least cost. Each term of `assumed` stays until an
/// example speaks against it, and may then widen.
Condition infer_condition(const Features& seed, std::span<const Example> examples,
                          const Condition& assumed = {});

/// All that is not plain about a case.
Condition unusual_features(const Features& features);

}  // namespace bagcheck
