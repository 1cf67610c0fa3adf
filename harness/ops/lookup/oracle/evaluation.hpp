#pragma once

#include <optional>
#include <span>

#include "ops/gather.hpp"
#include "ops/lookup/oracle/renorm.hpp"

// The parts of the oracle, and what they share.
namespace bagcheck::lookup {

struct Evaluation {
  Evaluation(const Lookup& lookup, Accumulator accumulator);

  std::int64_t bags() const { return std::ssize(bounds) - 1; }

  /// Calls `visit(position, row)` for each index of the bag that is not padding.
  template <typename Visit>
  void for_each_member(std::int64_t bag, Visit visit) const {
    for (std::int64_t position = bounds[bag]; position < bounds[bag + 1]; ++position) {
      const std::int64_t row = lookup.input.index(position);
      if (row != padding) visit(position, row);
    }
  }
  /// As the lookup sees it: after max_norm.
  const double* table_row(std::int64_t row) const {
    return (renormed ? renormed->table.values : lookup.weight.values()).data() + row * columns;
  }
  double table_slack(std::int64_t row, std::int64_t column) const {
    return renormed ? renormed->table.tolerance_at(static_cast<std::size_t>(row * columns + column))
                    : 0;
  }
  OracleTensor zeros(ResultName name, const Shape& shape) const;

  const Lookup& lookup;
  Arithmetic arithmetic;
  Arithmetic table_gradient_arithmetic;
  Bounds bounds;
  std::int64_t columns;
  /// -1 for none.
  std::int64_t padding;
  double passes;
  std::optional<Renormed> renormed;
  Factors upstream;
};

OracleTensor max_output(const Evaluation& evaluation);
OracleTensor max_table_gradient(const Evaluation& evaluation);
OracleTensor max_tangent(const Evaluation& evaluation, const Tensor& table_tangent);

}  // namespace bagcheck::lookup
