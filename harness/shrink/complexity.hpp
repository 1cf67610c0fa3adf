#pragma once

#include <compare>
#include <cstdint>

#include "core/case.hpp"

namespace bagcheck {

/// What shrinking lowers, most significant first. That it always does is why shrinking ends.
struct Complexity {
  /// The transform, and the steps with their arguments.
  std::int64_t structure = 0;
  std::int64_t options = 0;
  /// As the backend sees the tensors.
  std::int64_t size = 0;
  /// As the harness holds them, with the gaps of their views.
  std::int64_t storage = 0;
  double indices = 0;
  std::int64_t values = 0;

  auto operator<=>(const Complexity&) const = default;
};

Complexity complexity_of(const Case& test_case);

}  // namespace bagcheck
