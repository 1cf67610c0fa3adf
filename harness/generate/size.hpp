#pragma once

#include <array>

#include "support/names.hpp"

namespace bagcheck {

/// The value of `--size`.
BOOST_DEFINE_ENUM_CLASS(Size, Small, All, Model, Huge)

}  // namespace bagcheck
