#pragma once

#include <optional>

#include "ops/lookup/generator/recipe.hpp"
#include "ops/lookup/lookup.hpp"

// From a recipe to a valid lookup, in three steps: bags, then indices, then values.
namespace bagcheck::lookup {

struct Skeleton {
  Shape input_shape;
  Bounds bounds;
  /// What most of the bounds came from.
  std::optional<Fill> steps;

  std::int64_t bags() const { return std::ssize(bounds) - 1; }
  std::int64_t positions() const { return bounds.back(); }
  std::int64_t length_of(std::int64_t bag) const { return bounds[bag + 1] - bounds[bag]; }
  /// The first of the longest bags; there must be one.
  std::int64_t longest_bag() const;
};

struct Selection {
  std::int64_t rows;
  std::optional<std::int64_t> padding_idx;
  Tensor input;
};

Skeleton build_bags(const Recipe& recipe, SplitMix& random);
Selection build_indices(const Recipe& recipe, const Skeleton& skeleton, SplitMix& random);
/// Sets the floating tensors and max_norm of a lookup that has its indices.
void build_values(const Recipe& recipe, const Skeleton& skeleton, const Shape& table_shape,
                  SplitMix& random, Lookup& lookup);

Lookup build(const Recipe& recipe, SplitMix& random);

}  // namespace bagcheck::lookup
