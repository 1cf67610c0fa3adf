// Changes of size that keep the bags whole.
#pragma once

#include "core/axes.hpp"

namespace bagcheck {

/// As `taken`, but a bag goes with its positions, and so does a bag that loses all of them.
Case cut_to(const Case& test_case, Extent extent, const Picks& picks);

/// Keeps the first slices, or adds some. A new bag is empty, and plain values stay plain.
Case resized(const Case& test_case, Extent extent, std::int64_t size);

/// Of a case with `bag_bounds`: so many bags, which share so many positions evenly.
Case with_even_bags(const Case& test_case, std::int64_t bags, std::int64_t positions);

}  // namespace bagcheck
