#pragma once

#include <cstdint>

#include "core/tensor.hpp"
#include "generate/gen_fwd.hpp"

// Floating values in which a kernel's mistakes show.
namespace bagcheck {

/// Whether a sum of whole numbers stays whole, or is scaled and so has to be judged by a bound.
enum class SumKind { Exact, Rounded };

/// Small whole numbers, thinned with zeros so that one lost term shows in a sum of `terms` of them.
rc::Gen<Fill> summable_fill(DType dtype, std::int64_t terms, SumKind kind);
/// A contiguous tensor of such numbers, for exact sums.
rc::Gen<Tensor> summable_tensor(DType dtype, const Shape& shape, std::int64_t terms);

/// Either infinity, or NaN.
const rc::Gen<double>& non_finite_value();

}  // namespace bagcheck
