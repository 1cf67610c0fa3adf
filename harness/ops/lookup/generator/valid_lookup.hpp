#pragma once

#include <optional>

#include "generate/gen_fwd.hpp"
#include "ops/lookup/generator/recipe.hpp"
#include "ops/lookup/lookup.hpp"

// From a recipe to a valid lookup, in three steps: bags, then input, then values.
// These generators refer to their arguments, which must outlive them.
namespace bagcheck::lookup {

/// How the input is divided into bags. For `embedding`, each position is one.
struct BagLayout {
  Shape input_shape;
  Bounds bounds;
  /// What most of the bounds came from.
  std::optional<Fill> steps;

  std::int64_t count() const { return std::ssize(bounds) - 1; }
  std::int64_t positions() const { return bounds.back(); }
  std::int64_t length_of(std::int64_t bag) const { return bounds[bag + 1] - bounds[bag]; }
  /// The first of the longest bags; there must be one.
  std::int64_t longest() const;
};

/// The indices, and what they refer to.
struct IndexInput {
  std::int64_t rows;
  std::optional<std::int64_t> padding_idx;
  Tensor tensor;
};

rc::Gen<BagLayout> bag_layout(const Recipe& recipe);
rc::Gen<IndexInput> index_input(const Recipe& recipe, const BagLayout& bags);
/// Sets the floating tensors and max_norm of a lookup that has its indices.
void draw_values(const Recipe& recipe, const BagLayout& bags, const Shape& table_shape, Draw& draw,
                 Lookup& lookup);

rc::Gen<Lookup> valid_lookup(const Recipe& recipe);

}  // namespace bagcheck::lookup
