#pragma once

#include "generate/gen_fwd.hpp"
#include "ops/lookup/lookup.hpp"

namespace bagcheck::lookup {

/// A valid lookup that has indices and columns, changed so that it breaks this rule and no other,
/// mostly by the smallest step.
rc::Gen<Lookup> violating(const Lookup& valid, Rule rule);

}  // namespace bagcheck::lookup
