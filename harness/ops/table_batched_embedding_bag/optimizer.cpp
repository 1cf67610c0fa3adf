#include "ops/table_batched_embedding_bag/optimizer.hpp"

#include <set>

#include "numerics/bounded.hpp"

namespace bagcheck::table_batched_embedding_bag {
namespace {

using Row = std::vector<Bounded>;

Bounded element_of(const OracleTensor& tensor, std::size_t flat) {
  return {tensor.values[flat], tensor.tolerance_at(flat)};
}

class Trainer {
 public:
  Trainer(const BatchedLookup& call, const OracleTensor& gradient)
      : call_(call),
        gradient_(gradient),
        weights_(as_given("weights", call.weights)),
        first_(as_given("momentum1", call.momentum1.value_or(zero_state()))),
        second_(as_given("momentum2", call.momentum2.value_or(zero_state()))) {}

  /// `row` counts over all tables, and `start` is its first element.
  void update(std::size_t row, std::size_t start, std::size_t columns, double step) {
    Row squares;
    for (std::size_t flat = start; flat < start + columns; ++flat)
      squares.push_back(element_of(gradient_, flat) * element_of(gradient_, flat));
    if (call_.optimizer == Optimizer::RowwiseAdagrad)
      store(first_, row, element_of(first_, row) + mean_of(squares));
    for (std::size_t flat = start; const Bounded square : squares) {
      const Bounded change =
          Bounded::constant(*call_.learning_rate) * direction(row, flat, square, step);
      store(weights_, flat, element_of(weights_, flat) - in_dtype_of(weights_, change));
      ++flat;
    }
  }

  std::vector<OracleTensor> results() && {
    // The state first, as a wrong one is the cause of a wrong table.
    std::vector<OracleTensor> all;
    if (call_.momentum1) all.push_back(std::move(first_));
    if (call_.momentum2) all.push_back(std::move(second_));
    if (call_.step)
      all.emplace_back(as_given("step", *call_.step)).values[0] +=
          static_cast<double>(call_.iterations);
    all.push_back(std::move(weights_));
    return all;
  }

 private:
  static OracleTensor as_given(std::string_view name, const Tensor& tensor) {
    return {{Role::InputAfter, name}, tensor.dtype(), tensor.shape(), tensor.values()};
  }

  Tensor zero_state() const { return {DType::Float32, {call_.state_size()}, Fill{.high = 0}}; }

  /// As with SGD, a step may pass through the table's dtype. Stochastic rounding may go the longer
  /// way.
  static Bounded in_dtype_of(const OracleTensor& tensor, Bounded number) {
    const FloatFormat format = format_of(tensor.dtype);
    const double reach = std::abs(number.value) + number.error;
    const double rounding =
        reach > 0 ? 2 * format.unit_roundoff * reach + format.smallest_normal : 0;
    return {number.value, reach <= format.largest ? number.error + rounding : kUnspecified};
  }

  static Bounded store(OracleTensor& tensor, std::size_t flat, Bounded number) {
    const Bounded stored = in_dtype_of(tensor, number);
    tensor.set(flat, stored.value, stored.error);
    return stored;
  }

  Bounded direction(std::size_t row, std::size_t flat, Bounded square, double step) {
    const Bounded gradient = element_of(gradient_, flat);
    const Bounded eps = Bounded::constant(call_.eps);
    if (call_.optimizer == Optimizer::RowwiseAdagrad)
      return gradient / (square_root(element_of(first_, row)) + eps);
    if (call_.optimizer == Optimizer::Adagrad)
      return gradient / (square_root(store(first_, flat, element_of(first_, flat) + square)) + eps);
    const auto unbiased_average = [&](OracleTensor& state, double decay, Bounded latest) {
      const Bounded beta = Bounded::constant(decay);
      const Bounded one{1};
      return store(state, flat, beta * element_of(state, flat) + (one - beta) * latest) /
             (one - power(beta, step));
    };
    return unbiased_average(first_, call_.beta1, gradient) /
           (square_root(unbiased_average(second_, call_.beta2, square)) + eps);
  }

  const BatchedLookup& call_;
  const OracleTensor& gradient_;
  OracleTensor weights_;
  OracleTensor first_;
  OracleTensor second_;
};

}  // namespace

std::vector<OracleTensor> after_steps(const BatchedLookup& call, std::span<const GatherTerm> terms,
                                      const OracleTensor& gradient) {
  std::set<std::size_t> used;
  for (const GatherTerm& term : terms) used.insert(static_cast<std::size_t>(term.source));
  Trainer trainer(call, gradient);
  const std::int64_t taken = call.step ? call.step->index(0) : 0;
  std::size_t row = 0;
  std::size_t start = 0;
  for (std::int64_t table = 0; table < call.table_count(); ++table) {
    const auto columns = static_cast<std::size_t>(call.columns_of(table));
    for (auto left = call.rows_of(table); left > 0; --left, ++row, start += columns) {
      for (std::int64_t step = 1; used.contains(start) && step <= call.iterations; ++step)
        trainer.update(row, start, columns, static_cast<double>(taken + step));
    }
  }
  return std::move(trainer).results();
}

}  // namespace bagcheck::table_batched_embedding_bag
