// Changes to a lookup that keep its tensors consistent with each other. Unless they say otherwise,
// they need a lookup that has bounds.
#pragma once

#include "ops/edit.hpp"
#include "ops/lookup/lookup.hpp"

namespace bagcheck::lookup {

/// Of a lookup with offsets. The picks may repeat, and come in any order.
Lookup with_bags(Lookup lookup, const Picks& bags);
/// Along the first dimension of an input that has no offsets.
Lookup with_slices(Lookup lookup, const Picks& slices);
Lookup with_columns(Lookup lookup, const Picks& columns);

/// Null where the operator or the bags do not allow the rank.
std::optional<Lookup> with_input_rank(Lookup lookup, std::int64_t rank);

// These take any lookup.

Lookup with_dtype(Lookup lookup, DType dtype);
/// Drops grad_output if no backward is left.
Lookup with_grads(Lookup lookup, bool weight, bool sample_weights);

}  // namespace bagcheck::lookup
