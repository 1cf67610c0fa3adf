#pragma once

#include "generate/draw.hpp"
#include "ops/lookup/lookup.hpp"

namespace bagcheck::lookup {

/// What the batches of one series may have. Each can end a series, or cost a compilation.
struct BatchVariety {
  bool empty;
  bool other_layouts;
};

/// The valid lookup on another batch of the same rank and dtypes. Its input must not be a scalar.
rc::Gen<Lookup> on_another_batch(const Lookup& lookup, BatchVariety variety);

}  // namespace bagcheck::lookup
