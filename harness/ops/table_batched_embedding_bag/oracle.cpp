#include <algorithm>
#include <bit>

#include "ops/table_batched_embedding_bag/batch.hpp"

namespace bagcheck::table_batched_embedding_bag {
namespace {

/// The members that one row of the output pools.
struct Pool {
  const FeatureBags& feature;
  std::span<const Member> members;
  /// Of the first member, among all indices.
  std::int64_t position;
  /// Of its row, in the output.
  std::int64_t start;
  std::int64_t divisor;
};

std::vector<Pool> pools_of(const BatchedLookup& call, const Batch& batch) {
  const auto starts = output_starts(call, batch);
  std::vector<Pool> pools;
  std::int64_t position = 0;
  for (std::size_t at = 0; at < starts.size(); ++at) {
    const FeatureBags& feature = batch.features[at];
    for (std::size_t bag = 0; bag < feature.bags.size(); ++bag) {
      const std::span members(feature.bags[bag].members);
      if (call.pooling != Pooling::None && !members.empty()) {
        pools.push_back({feature, members, position, starts[at][bag],
                         call.pooling == Pooling::Mean ? std::ssize(members) : 1});
      }
      for (const Member& member : members) {
        if (call.pooling == Pooling::None) {
          pools.push_back({feature, {&member, 1}, position, position * call.columns_of(0), 1});
        }
        ++position;
      }
    }
  }
  return pools;
}

void divide_by(std::int64_t divisor, TermModel& model) {
  model.divide(divisor, std::has_single_bit(static_cast<std::uint64_t>(divisor)));
}

double largest_of(std::span<const double> values) {
  double largest = 1;
  for (const double value : values) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

class Evaluation {
 public:
  Evaluation(const BatchedLookup& call, Accumulator accumulator)
      : call_(call),
        accumulator_(accumulator),
        batch_(batch_of(call)),
        pools_(pools_of(call, batch_)),
        passes_(call.autograd == Autograd::Twice ? 2 : 1),
        table_quantum_(quantum_of(call.weights.values())),
        upstream_quantum_(call.grad_output ? quantum_of(call.grad_output->values()) : 1) {}

  OracleTensor output() const {
    OracleTensor result = zeros({}, call_.output_dtype, output_shape(call_, batch_));
    const Arithmetic arithmetic(call_.output_dtype, accumulator_);
    // Two roundings: of a code times its scale, and of a term to the output's dtype.
    const double quantum = call_.scale_bias
                               ? std::min(table_quantum_, quantum_of(call_.scale_bias->values()))
                               : table_quantum_;
    const TermModel model = weighted({.quantum = quantum, .roundings = 2});
    for (const Pool& pool : pools_) {
      TermModel of_pool = model;
      divide_by(pool.divisor, of_pool);
      const Table& table = batch_.table_of(pool.feature);
      const auto is_pruned = [&](const Member& member) { return table.row_of(member.index) < 0; };
      // Nothing says whether a pruned row counts in a mean.
      if (pool.divisor > 1 && std::ranges::any_of(pool.members, is_pruned)) {
        of_pool.inherited_error = kUnspecified;
      }
      for (std::int64_t column = 0; column < table.columns(); ++column) {
        result.set(static_cast<std::size_t>(pool.start + column), pooled(pool, column), of_pool,
                   arithmetic);
      }
    }
    return result;
  }

  /// The gradient of the tables, or else the tables after their SGD step.
  OracleTensor trained_tables() const {
    const bool steps = call_.learning_rate.has_value();
    const Tensor& weights = call_.weights;
    OracleTensor result = zeros({steps ? Role::InputAfter : Role::Gradient, "weights"},
                                weights.dtype(), weights.shape());
    TermModel model =
        weighted({.quantum = upstream_quantum_, .roundings = 1, .stored_terms = true});
    std::int64_t longest = 1;
    bool exact_divisors = true;
    for (const Pool& pool : pools_) {
      longest = std::max(longest, pool.divisor);
      exact_divisors &= std::has_single_bit(static_cast<std::uint64_t>(pool.divisor));
    }
    model.divide(longest, exact_divisors);
    if (steps) {
      result.values = weights.values();
      model.multiply(quantum_of(std::array{*call_.learning_rate}));
      model.quantum = std::min(model.quantum, table_quantum_);
      // The learning rate is a float32, and stochastic rounding may go the longer way.
      model.roundings += call_.stochastic_rounding ? 2 : 1;
    }
    std::vector<Sum> sums = gradient_sums(steps ? -*call_.learning_rate : passes_);
    const auto arithmetic = Arithmetic::of_table_gradient(weights.dtype(), accumulator_);
    for (std::size_t flat = 0; flat < sums.size(); ++flat) {
      Sum& sum = sums[flat];
      if (sum.terms == 0) continue;
      sum.terms *= passes_;
      sum.add(result.values[flat]);
      result.set(flat, sum, model, arithmetic);
    }
    return result;
  }

  /// With the tables as they were before any step.
  OracleTensor sample_weights_gradient() const {
    OracleTensor result =
        zeros({Role::Gradient, "per_sample_weights"}, DType::Float32, call_.indices.shape());
    const Arithmetic arithmetic(DType::Float32, accumulator_);
    for (const Pool& pool : pools_) {
      if (!pool.feature.requires_grad) continue;
      TermModel model{.quantum = upstream_quantum_, .stored_terms = true};
      model.multiply(table_quantum_);
      divide_by(pool.divisor, model);
      const Table& table = batch_.table_of(pool.feature);
      for (auto flat = static_cast<std::size_t>(pool.position);
           const Member& member : pool.members) {
        Sum sum;
        for (std::int64_t column = 0; column < table.columns(); ++column) {
          sum.add(passes_ * upstream(pool, column) *
                  table.values.values()[member.index * table.columns() + column]);
        }
        sum.terms *= passes_;
        result.set(flat++, sum, model, arithmetic);
      }
    }
    return result;
  }

 private:
  OracleTensor zeros(ResultName name, DType dtype, const Shape& shape) const {
    OracleTensor result{name, dtype, shape,
                        std::vector<double>(static_cast<std::size_t>(element_count(shape)))};
    result.sums = {static_cast<double>(call_.indices.count()), largest_of(call_.weights.values())};
    return result;
  }

  TermModel weighted(TermModel model) const {
    if (call_.sample_weights) model.multiply(quantum_of(call_.sample_weights->values()));
    return model;
  }

  /// Divided as the pool's sum is.
  double upstream(const Pool& pool, std::int64_t column) const {
    return (call_.grad_output ? call_.grad_output->values()[pool.start + column] : 1) /
           static_cast<double>(pool.divisor);
  }

  Sum pooled(const Pool& pool, std::int64_t column) const {
    const Table& table = batch_.table_of(pool.feature);
    Sum sum;
    for (const Member& member : pool.members) {
      const std::int64_t row = table.row_of(member.index);
      if (row < 0) continue;
      const double factor = member.weight / static_cast<double>(pool.divisor);
      const std::vector<double>& scale_bias = table.scale_bias.values();
      sum.add(factor * table.values.values()[row * table.columns() + column] * scale_bias[2 * row]);
      if (table.holds_codes()) sum.add(factor * scale_bias[2 * row + 1]);
    }
    return sum;
  }

  /// For each element of the tables, its gradient times the factor.
  std::vector<Sum> gradient_sums(double factor) const {
    std::vector<std::int64_t> firsts = {0};
    for (const Table& table : batch_.tables) firsts.push_back(firsts.back() + table.values.count());
    std::vector<Sum> sums(call_.weights.values().size());
    for (const Pool& pool : pools_) {
      const std::int64_t columns = batch_.table_of(pool.feature).columns();
      for (const Member& member : pool.members) {
        Sum* row = &sums[firsts[pool.feature.table] + member.index * columns];
        for (std::int64_t column = 0; column < columns; ++column) {
          row[column].add(factor * member.weight * upstream(pool, column));
        }
      }
    }
    return sums;
  }

  const BatchedLookup& call_;
  Accumulator accumulator_;
  Batch batch_;
  std::vector<Pool> pools_;
  double passes_;
  double table_quantum_;
  double upstream_quantum_;
};

}  // namespace

std::vector<OracleTensor> oracle(const Case& test_case, Accumulator accumulator) {
  const BatchedLookup call = BatchedLookup::from(test_case);
  const Evaluation evaluation(call, accumulator);
  std::vector<OracleTensor> results;
  results.push_back(evaluation.output());
  if (!call.backward()) return results;
  if (call.learning_rate || call.weights.requires_grad())
    results.push_back(evaluation.trained_tables());
  if (call.sample_weights_grad()) results.push_back(evaluation.sample_weights_gradient());
  return results;
}

}  // namespace bagcheck::table_batched_embedding_bag
