#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace bagcheck {

/// The numbers are ANSI's.
enum class Ink { Bold = 1, Dim = 2, Red = 31, Green = 32, Yellow = 33 };

inline std::string painted(std::string_view text, Ink ink, bool color) {
  return color ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(ink), text) : std::string(text);
}

}  // namespace bagcheck
