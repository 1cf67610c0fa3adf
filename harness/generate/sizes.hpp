#pragma once

#include <cstdint>
#include <vector>

#include "generate/gen_fwd.hpp"

// Sizes of one dimension, with a liking for the boundaries at which kernels change path.
namespace bagcheck {

/// Just past each power of two up to 65,536, and around the usual tile, warp and sort thresholds.
/// Powers up to `surrounded` also come exactly and less one.
std::vector<std::int64_t> boundary_sizes(std::int64_t surrounded);

/// From 7 up, near a boundary or anywhere between two, and seldom past 2^`top_exponent`.
rc::Gen<std::int64_t> size_near_boundary(int top_exponent);

/// From 2^`least_exponent` to below 2^(`most_exponent` + 1). More often than not it is a power of
/// two, as special kernels are written for those.
rc::Gen<std::int64_t> mostly_round_size(int least_exponent, int most_exponent);

/// From 1 to `most`: usually up to 8, and else near a boundary.
rc::Gen<std::int64_t> any_size(std::int64_t most);

}  // namespace bagcheck
