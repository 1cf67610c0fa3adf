#pragma once

#include <array>

#include "support/names.hpp"

namespace bagcheck {

/// The value of `--size`.
enum class Size { Small, All, Huge };

template <>
struct EnumNames<Size> {
  static constexpr std::array<std::string_view, 3> kNames = {"small", "all", "huge"};
};

}  // namespace bagcheck
