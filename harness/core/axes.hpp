// Resizes a case along an axis that its parameters declare, and keeps its arguments consistent.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <exception>
#include "core/case.hpp"

namespace bagcheck {

/// Positions along one axis.
using Picks = std::vector<std::int64_t>;

/// From `first` up to `end`.
Picks run_of(std::int64_t first, std::int64_t end);

/// The dimensions of a case's tensors that have this axis and this size.
struct Extent {
  Axis axis;
  std::int64_t size;

  auto operator<=>(const Extent&) const = default;
};

/// In the order of the axes. An axis comes up twice if, say, a step has a batch of another size.
std::vector<Extent> extents_of(const Case& test_case);

/// Of the first argument that has the axis.
std::optional<Extent> extent_along(const Case& test_case, Axis axis);

/// What the argument's values are positions in, if anything.
std::optional<Extent> pointed_extent(const Case& test_case, std::size_t slot);

/// Whether vmap maps over the argument's first dimension.
bool is_batched(const Case& test_case, std::size_t slot);

/// A tensor would grow past 2^24 elements. It is thrown before any memory is taken.
struct GrowsTooLarge : std::exception {};

/// Keeps the slices at `picks`, which ascend. A pick past the end repeats an earlier slice.
/// Indices and offsets follow. The positions of a bag that goes join the bag before it.
Case taken(const Case& test_case, Extent extent, const Picks& picks);

/// Where an index into `size` slices points once only `picks` are left: to its own slice, or else
/// to the next one. An index outside stays as far outside.
std::int64_t renumbered(std::int64_t index, std::int64_t size, const Picks& picks);

/// Adds or removes the closing offset, if the flag says whether there is one.
Case with_flag(const Case& test_case, std::size_t slot, bool value);

/// Gives the tensors that have Groups as many as the columns need.
void fit_groups(Case& test_case);

/// Bag b holds the positions from bounds[b] up to bounds[b + 1].
using Bounds = std::vector<std::int64_t>;

/// Null unless the case has offsets that divide its positions.
std::optional<Bounds> bag_bounds(const Case& test_case);

/// Of a case that has as many bounds already.
void set_bag_bounds(Case& test_case, const Bounds& bounds);

}  // namespace bagcheck
