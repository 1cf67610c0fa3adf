#pragma once

#include "generate/gen_fwd.hpp"
#include "ops/lookup/lookup.hpp"

namespace bagcheck::lookup {

/// A valid lookup with new indices, bags and values. A compiled graph of the old one fits it.
rc::Gen<Lookup> with_new_contents(const Lookup& valid);

}  // namespace bagcheck::lookup
