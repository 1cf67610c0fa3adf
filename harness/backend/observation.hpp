#pragma once

#include <span>

#include "judge/assessment.hpp"

namespace bagcheck {

/// One case, run and assessed on one backend.
struct Observation {
  const PreparedCase& prepared;
  const Outcome& outcome;
  ReferenceSource reference;
  const Assessment& assessment;
  /// The cases that came just before it.
  std::span<const PreparedCase> history;
};

}  // namespace bagcheck
