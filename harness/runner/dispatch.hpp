#pragma once

#include <array>
#include <string>
#include <vector>

#include "runner/runner.hpp"

namespace bagcheck {

BOOST_DEFINE_ENUM_CLASS(Resolution, Kernel, Composite, Fallback, Missing)

/// How one operator's dispatch table resolves the dispatch key.
Resolution resolution_in(std::string_view table, std::string_view key);

/// Of the embedding operators and their inner and backward ones.
std::vector<std::pair<std::string, Resolution>> resolve_operators(Runner& runner);

}  // namespace bagcheck
