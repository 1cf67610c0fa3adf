#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "generate/size.hpp"
#include "query/features.hpp"
#include "support/split_mix.hpp"

// The sizes at which kernels change path.
namespace bagcheck::lookup {

enum class Axis { Columns, Rows, Bags, BagLength, Indices, RowUses };

inline Feature feature_of(Axis axis) {
  constexpr std::array kFeatures = {Feature::Columns,   Feature::Rows,    Feature::Bags,
                                    Feature::BagLength, Feature::Indices, Feature::RowUses};
  return kFeatures.at(static_cast<std::size_t>(axis));
}

/// The one axis along which a case is large, so that it stays cheap.
struct Extent {
  Axis axis;
  std::int64_t size;
};

/// Sizes that are all past a vector or a tile at once, as those of real models are.
struct Proportions {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t bags;
  std::int64_t bag_length;
};

/// The most that `--size small` allows.
std::int64_t small_limit(Axis axis);

/// Below, at and above powers of two and the usual tile, warp and sort thresholds.
std::vector<std::int64_t> threshold_sizes(Axis axis, Size limit);

/// A size past all the usual thresholds, for crossing with every pair of options.
std::int64_t size_beyond_thresholds(Axis axis, Size limit, SplitMix& random);

/// Near a threshold or anywhere between, and seldom very large.
std::int64_t random_size(Axis axis, Size limit, SplitMix& random);

Proportions random_proportions(Size limit, SplitMix& random);

}  // namespace bagcheck::lookup
