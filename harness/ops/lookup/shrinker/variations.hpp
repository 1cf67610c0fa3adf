#pragma once

#include <optional>
#include <vector>

#include "ops/lookup/lookup.hpp"

namespace bagcheck::lookup {

struct Neighbour {
  Lookup lookup;
  std::optional<Feature> varied;
};

/// Lookups that differ from this one in one respect each. Some may be invalid.
std::vector<Neighbour> neighbours_of(const Lookup& lookup);

}  // namespace bagcheck::lookup
