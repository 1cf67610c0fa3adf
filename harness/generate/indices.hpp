#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/tensor.hpp"
#include "generate/gen_fwd.hpp"

// Patterns of indices into the rows of a table.
namespace bagcheck {

/// Up to this many indices come from a few chosen rows, and more from a fill.
inline constexpr std::int64_t kFewIndices = 40;

struct IndexSpec {
  std::int64_t count;
  /// At least 1.
  std::int64_t rows;
  /// A row that the operator treats specially. Each pattern uses it.
  std::optional<std::int64_t> padding{};

  /// The last row that is not padding.
  std::int64_t top_row() const;
};

struct Indices {
  std::vector<double> values;
  /// What most of them came from.
  std::optional<Fill> origin{};
};

enum class TopRow { Likely, Certain };

/// From a few rows, so that they repeat even in a large table. Sometimes sorted.
rc::Gen<Indices> indices_of_few_rows(const IndexSpec& spec, TopRow top_row);

struct SpreadOptions {
  /// The rows below it stay unused.
  std::int64_t first_row = 0;
  /// Where the only use of the top row stands, so that a lost tail shows. By default at the end.
  std::optional<std::int64_t> top_position{};
  /// Whether one index may fill a stretch, often longer than a warp: padding, if there is any.
  bool runs = true;
  /// A few rows take most of the uses, as in real data.
  bool skewed = false;
};

/// More than kFewIndices, ascending or at random, with at least one repeat.
rc::Gen<Indices> spread_indices(const IndexSpec& spec, const SpreadOptions& options);

/// Exactly `uses` of one row, the last position among them. The table needs 4 rows.
rc::Gen<Indices> indices_with_hot_row(const IndexSpec& spec, std::int64_t uses);

/// A contiguous tensor in the first pattern or the second, depending on its size.
rc::Gen<Tensor> index_tensor(DType dtype, const Shape& shape, std::int64_t rows);

}  // namespace bagcheck
