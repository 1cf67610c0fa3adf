// The optimizers that keep a state, as FBGEMM defines them. docs/calls.md has the formulas.
#pragma once

#include "ops/gather.hpp"
#include "ops/table_batched_embedding_bag/table_batched.hpp"

namespace bagcheck::table_batched_embedding_bag {

/// The tables and the state after the call's steps. Only the rows of `terms` change.
std::vector<OracleTensor> after_steps(const BatchedLookup& call, std::span<const GatherTerm> terms,
                                      const OracleTensor& gradient);

}  // namespace bagcheck::table_batched_embedding_bag
