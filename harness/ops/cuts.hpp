#pragma once

#include <cstdint>
#include <vector>

namespace bagcheck {

using Slices = std::vector<std::int64_t>;

/// For shrinkers: what is left of `size` slices without a half, a quarter and so on, down to one
/// slice, at either end.
std::vector<Slices> cuts_of(std::int64_t size);

}  // namespace bagcheck
