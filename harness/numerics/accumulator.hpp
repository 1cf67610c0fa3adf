#pragma once

#include <array>

#include "support/names.hpp"

namespace bagcheck {

/// Which sums of a 16-bit dtype a backend must add in float32.
BOOST_DEFINE_ENUM_CLASS(Accumulator,
                        Default,  ///< All but the table's gradient, as on PyTorch's CPU.
                        Own,      ///< None.
                        Float32   ///< All.
)

}  // namespace bagcheck
