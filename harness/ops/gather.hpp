// Gather, scale and sum: the arithmetic of every lookup but a maximum. An operator lists the terms,
// and its output, gradients and tangent follow from those, each with its bounds.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/tensor.hpp"
#include "ops/oracle_result.hpp"

namespace bagcheck {

/// One row of the table, weighted and added to one row of the output.
struct GatherTerm {
  /// Where the two rows start, among the elements of the table and of the output.
  std::int64_t source;
  std::int64_t target;
  std::int64_t columns;
  /// Of its index and its sample weight.
  std::int64_t position;
  double weight = 1;
  /// What a mean divides by. The terms of one target share it.
  std::int64_t divisor = 1;
  /// What scale_grad_by_freq divides the derivatives by.
  std::int64_t frequency = 1;
  /// The relative error that the row brings along, as after max_norm.
  double row_error = 0;
};

/// The elements of a tensor, each a whole multiple of `quantum`.
struct Factors {
  /// Null for ones.
  const double* values = nullptr;
  double quantum = 1;

  static Factors of(const std::optional<Tensor>& tensor);
  double operator[](std::int64_t flat) const { return values != nullptr ? values[flat] : 1; }
};

/// Of its magnitudes; 1 for a tensor that is not given.
double largest_finite(const std::optional<Tensor>& tensor);

/// Each function fills in a result whose name, shape and dtype are set. A `model` has what the
/// operator adds to the rounding of a term.
struct Gather {
  void sum_output(OracleTensor& output, const Arithmetic& arithmetic, TermModel model = {}) const;
  /// Adds `scale` times the gradient to what the result holds.
  void add_table_gradient(OracleTensor& result, const Arithmetic& arithmetic, TermModel model,
                          double scale = 1) const;
  void sum_weights_gradient(OracleTensor& gradient, const Arithmetic& arithmetic) const;
  /// By the same Jacobian as backward has. A tangent is null if its tensor stays.
  void sum_tangent(OracleTensor& tangent, const Arithmetic& arithmetic,
                   const std::optional<Tensor>& of_table,
                   const std::optional<Tensor>& of_weights) const;

  /// Those of one target are neighbours.
  std::vector<GatherTerm> terms;
  Factors table;
  /// Set if there are sample weights.
  std::optional<double> weight_quantum{};
  Factors upstream{};
  /// How many backward passes accumulate.
  double passes = 1;
};

}  // namespace bagcheck
