#pragma once

#include <array>

#include "support/names.hpp"

namespace bagcheck {

/// The narrowest type in which a backend may add.
BOOST_DEFINE_ENUM_CLASS(Accumulator, Own, Float32)

}  // namespace bagcheck
