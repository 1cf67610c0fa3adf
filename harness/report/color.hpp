#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace bagcheck {

/// The values are ANSI codes.
enum class TextStyle { Bold = 1, Dim = 2, Red = 31, Green = 32, Yellow = 33 };

inline std::string colored(std::string_view text, TextStyle style, bool color) {
  return color ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text)
               : std::string(text);
}

}  // namespace bagcheck
