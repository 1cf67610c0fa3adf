#pragma once

#include <vector>

#include "ops/lookup/lookup.hpp"
#include "ops/truth.hpp"

namespace bagcheck::lookup {

/// The results of a valid lookup, in float64 and straight from the definition.
std::vector<Expected> expected_results(const Lookup& lookup, Accumulator accumulator);

}  // namespace bagcheck::lookup
