#pragma once

#include <optional>
#include <span>

#include "ops/lookup/oracle/renorm.hpp"

// The parts of the oracle, and what they share.
namespace bagcheck::lookup {

struct Evaluation {
  Evaluation(const Lookup& lookup, Accumulator accumulator, std::int64_t samples = 1);

  std::int64_t bags() const { return std::ssize(bounds) - 1; }

  /// Calls `visit(position, row)` for each index of the bag that is not padding.
  template <typename Visit>
  void for_each_member(std::int64_t bag, Visit visit) const {
    for (std::int64_t position = bounds[bag]; position < bounds[bag + 1]; ++position) {
      const std::int64_t row = lookup.input.index(position);
      if (row != padding) visit(position, row);
    }
  }
  std::int64_t members_of(std::int64_t bag) const;
  /// What scale_grad_by_freq divides the position's gradient by.
  std::int64_t frequency_at(std::int64_t position) const {
    return frequencies.empty() ? 1 : frequencies[position];
  }

  /// As the lookup sees it: after max_norm.
  const double* table_row(std::int64_t row) const {
    return (renormed ? renormed->table.values : lookup.weight.values()).data() + row * columns;
  }
  double table_slack(std::int64_t row, std::int64_t column) const {
    return renormed ? renormed->table.tolerance_at(static_cast<std::size_t>(row * columns + column))
                    : 0;
  }
  double row_error(std::int64_t row) const { return renormed ? renormed->row_error[row] : 0; }
  const double* upstream_row(std::int64_t bag) const {
    return lookup.grad_output ? lookup.grad_output->values().data() + bag * columns : ones.data();
  }
  double sample_weight(std::int64_t position) const {
    return lookup.sample_weights ? lookup.sample_weights->values()[position] : 1;
  }

  /// A sum after the gradients of all backward passes have accumulated.
  Sum accumulated(const Sum& sum) const {
    return {sum.value * passes, sum.magnitude * passes, sum.terms * passes};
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
  std::vector<double> ones;
  std::vector<std::int64_t> frequencies;
  double table_quantum = 1;
  double sample_quantum = 1;
  double upstream_quantum = 1;
};

OracleTensor copied_output(const Evaluation& evaluation);
OracleTensor summed_output(const Evaluation& evaluation);
OracleTensor summed_table_gradient(const Evaluation& evaluation);
OracleTensor sample_weights_gradient(const Evaluation& evaluation);

OracleTensor max_output(const Evaluation& evaluation);
OracleTensor max_table_gradient(const Evaluation& evaluation);
OracleTensor max_tangent(const Evaluation& evaluation, const Tensor& table_tangent);

}  // namespace bagcheck::lookup
