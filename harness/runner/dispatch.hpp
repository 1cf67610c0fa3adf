#pragma once

#include <array>
#include <string>
#include <vector>

#include "runner/runner.hpp"

namespace bagcheck {

enum class Resolution { Kernel, Composite, Fallback, Missing };

template <>
struct EnumNames<Resolution> {
  static constexpr std::array<std::string_view, 4> kNames = {"kernel", "composite", "fallback",
                                                             "missing"};
};

/// What the dispatcher's table of one operator has for the dispatch key.
Resolution resolution_in(std::string_view table, std::string_view key);

/// Of the embedding operators and their inner and backward ones.
std::vector<std::pair<std::string, Resolution>> resolve_operators(Runner& runner);

}  // namespace bagcheck
