#pragma once

#include "ops/lookup/calls/samples.hpp"

// Under vmap, the batched arguments and grad_output have one more dimension, the first.
namespace bagcheck::lookup {

void set_vmap_over(Case& test_case, VmapOver over);

/// Whether the tensor that this layout feature describes has the samples' dimension.
bool is_batched_tensor(Feature layout, VmapOver over);

/// `lookup` has the case's tensors as they are. Batched ones come out contiguous.
Samples unbatched(const Lookup& lookup, VmapOver over);
std::optional<Case> batched(const Samples& samples, const Case& model);
std::string_view batch_misfit(const Lookup& lookup, const Case& test_case);

}  // namespace bagcheck::lookup
