#pragma once

#include <vector>

#include "ops/lookup/lookup.hpp"
#include "ops/oracle_result.hpp"

namespace bagcheck::lookup {

/// The results of a valid lookup, in float64 and straight from the definition.
/// The input may be several `samples` of one length in a row, in each of which scale_grad_by_freq
/// counts on its own.
std::vector<OracleTensor> oracle_results(const Lookup& lookup, Accumulator accumulator,
                                         std::int64_t samples = 1);

/// The directions in which the table and the per_sample_weights move; null for one that stays.
struct Tangents {
  std::optional<Tensor> weight;
  std::optional<Tensor> sample_weights;
};

/// How the output moves with them, by the same Jacobian as backward has: padding gets no tangent,
/// and scale_grad_by_freq scales. It is also the derivative of backward by grad_output.
OracleTensor output_tangent(const Lookup& lookup, const Tangents& tangents,
                            Accumulator accumulator);

}  // namespace bagcheck::lookup
