#pragma once

#include <array>

#include "support/names.hpp"

namespace bagcheck {

/// The narrowest type in which a backend may add.
enum class Accumulator { Own, Float32 };

template <>
struct EnumNames<Accumulator> {
  static constexpr std::array<std::string_view, 2> kNames = {"own", "float32"};
};

}  // namespace bagcheck
