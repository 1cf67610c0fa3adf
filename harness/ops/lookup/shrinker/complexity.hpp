#pragma once

#include <compare>
#include <cstdint>

#include "ops/lookup/lookup.hpp"

namespace bagcheck::lookup {

/// What shrinking lowers, most significant first. That it always does is why shrinking ends.
struct Complexity {
  std::int64_t options = 0;
  std::int64_t size = 0;
  std::int64_t gaps = 0;
  double indices = 0;
  std::int64_t values = 0;
  auto operator<=>(const Complexity&) const = default;
};

Complexity complexity_of(const Lookup& lookup);

}  // namespace bagcheck::lookup
