// A second, plain reading of each operator's definition, to hold the oracles against. It shares no
// code with them.
#pragma once

#include <optional>
#include <string>

#include "core/case.hpp"

namespace bagcheck::test {

/// Where the oracle's output or table gradient differs, or "". Null for a case beyond the plain
/// reading, such as one with max_norm, a transform or values that are not finite.
std::optional<std::string> difference_from_naive_lookup(const Case& test_case);

}  // namespace bagcheck::test
