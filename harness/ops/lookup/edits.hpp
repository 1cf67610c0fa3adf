#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ops/lookup/lookup.hpp"

// Changes to a lookup that keep its tensors consistent with each other. Unless they say otherwise,
// they need a lookup that has bounds.
namespace bagcheck::lookup {

/// Positions along one axis; they may repeat.
using Picks = std::vector<std::int64_t>;

/// From `first` up to `end`.
Picks run_of(std::int64_t first, std::int64_t end);

/// New bags, each made of old positions.
struct Bagging {
  Picks positions;
  Bounds bounds = {0};
  /// For each new bag, the old one whose upstream gradient it takes.
  Picks sources;

  /// Ends a bag after the positions so far.
  void close(std::int64_t source);
  void add(std::int64_t source, std::int64_t first, std::int64_t end);
};

/// Of a lookup with 1-D input. `embedding` takes only the positions.
Lookup rebagged(Lookup lookup, const Bagging& bagging);
Lookup with_bags(const Lookup& lookup, const Picks& bags);
/// The picks ascend. Bags that lose all their positions go too.
Lookup with_positions(const Lookup& lookup, const Picks& positions);

/// In place of those that it has.
Lookup with_empty_bag(const Lookup& lookup, EmptyBag place);
Lookup with_a_bag_per_index(const Lookup& lookup);

/// Slices of an input of any rank that has no offsets.
Lookup with_slices(Lookup lookup, std::int64_t dim, const Picks& slices);
Lookup with_columns(Lookup lookup, const Picks& columns);
/// The picks ascend. An index of a row that goes moves to the nearest one below.
Lookup with_rows(Lookup lookup, const Picks& rows);
Lookup with_unused_row(Lookup lookup);

/// Null where the operator or the bags do not allow the rank.
std::optional<Lookup> with_input_rank(Lookup lookup, std::int64_t rank);
Lookup with_last_offset(Lookup lookup, bool included);
/// Moves the padding row, adding rows if it must. A lookup without one gets an unused row.
Lookup with_padding(Lookup lookup, Padding padding);

// These take any lookup.
Lookup with_dtype(Lookup lookup, DType dtype);
/// Drops grad_output if no backward is left.
Lookup with_grads(Lookup lookup, bool weight, bool sample_weights);

/// The values that shrinking moves towards: small, positive, whole and mostly distinct.
Fill plain_fill_for(Feature layout);
Tensor plain_like(const Tensor& tensor, Feature layout);
Lookup with_plain_values(Lookup lookup);
/// Below the norm of any plain row. The second does not fit a float32.
inline constexpr std::array kPlainMaxNorms = {0.5, 0.1};

}  // namespace bagcheck::lookup
