#pragma once

#include <span>

#include "judge/assessment.hpp"

namespace bagcheck {

/// One case, run and assessed on one backend.
struct Observation {
  const PreparedCase& prepared;
  const Outcome& outcome;
  /// Null if the reference did not run it.
  const Outcome* reference;
  const Assessment& assessment;
  /// The cases that came just before it.
  std::span<const PreparedCase> history;
  /// Makes the reference run it, if that was spared.
  ReferenceSource fetch_reference;
};

}  // namespace bagcheck
