#pragma once

#include "ops/lookup/lookup.hpp"
#include "support/split_mix.hpp"

namespace bagcheck::lookup {

/// A valid lookup that has indices and columns, changed so that it breaks this rule and no other,
/// mostly by the smallest step.
Lookup violating(Lookup lookup, Rule rule, SplitMix& random);

}  // namespace bagcheck::lookup
