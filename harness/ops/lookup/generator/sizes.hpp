#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "generate/gen_fwd.hpp"
#include "generate/size.hpp"
#include "ops/lookup/feature_specs.hpp"

// The sizes of lookups that are not small.
namespace bagcheck::lookup {

enum class SizeAxis { Columns, Rows, Bags, BagLength, Indices, RowUses };

inline Feature feature_of(SizeAxis axis) {
  constexpr std::array<Feature, 6> kFeatures = {feature::kColumns, feature::kRows,
                                                feature::kBags,    feature::kBagLength,
                                                feature::kIndices, feature::kRowUses};
  return kFeatures.at(static_cast<std::size_t>(axis));
}

/// The one axis along which a case is large, so that it stays cheap.
struct LargeAxis {
  SizeAxis axis;
  std::int64_t size;
};

/// Sizes that are all past a vector or a tile at once, as those of real models are.
struct MediumSizes {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t bags;
  std::int64_t bag_length;
};

/// The most that `--size small` allows.
std::int64_t small_limit(SizeAxis axis);

/// The boundary sizes that every run has on this axis.
std::vector<std::int64_t> threshold_sizes(SizeAxis axis, Size limit);

/// Past all the usual thresholds, for crossing with every pair of options.
rc::Gen<std::int64_t> size_beyond_thresholds(SizeAxis axis, Size limit);

/// Near a threshold or anywhere between, and seldom very large.
rc::Gen<std::int64_t> large_size(SizeAxis axis, Size limit);

rc::Gen<MediumSizes> medium_sizes(Size limit);

}  // namespace bagcheck::lookup
