#include <algorithm>

#include "ops/gather.hpp"
#include "ops/table_batched_embedding_bag/batch.hpp"
#include "ops/table_batched_embedding_bag/optimizer.hpp"

namespace bagcheck::table_batched_embedding_bag {
namespace {

/// Each table's values times their scales, and then the same shapes again with the biases.
std::vector<double> scaled_values_and_biases(const Batch& batch) {
  std::vector<double> values;
  std::vector<double> biases;
  for (const Table& table : batch.tables) {
    for (std::int64_t flat = 0; const double value : table.values.values()) {
      const std::int64_t row = flat++ / table.columns();
      values.push_back(value * table.scale_bias.values()[2 * row]);
      biases.push_back(table.scale_bias.values()[2 * row + 1]);
    }
  }
  values.insert(values.end(), biases.begin(), biases.end());
  return values;
}

/// Into `scaled_values_and_biases`, for the features that `is_wanted`.
template <typename Test>
std::vector<GatherTerm> terms_of(const BatchedLookup& call, const Batch& batch, Test is_wanted) {
  std::vector<std::int64_t> firsts = {0};
  for (const Table& table : batch.tables) firsts.push_back(firsts.back() + table.values.count());
  const auto starts = output_starts(call, batch);
  std::vector<GatherTerm> terms;
  std::int64_t position = 0;
  for (std::size_t at = 0; at < starts.size(); ++at) {
    const FeatureBags& feature = batch.features[at];
    const Table& table = batch.table_of(feature);
    const std::int64_t columns = table.columns();
    for (std::size_t bag = 0; bag < feature.bags.size(); ++bag) {
      const std::vector<Member>& members = feature.bags[bag].members;
      for (const Member& member : members) {
        const std::int64_t row = table.row_of(member.index);
        GatherTerm term{firsts[feature.table] + std::max<std::int64_t>(row, 0) * columns,
                        call.pooling == Pooling::None ? position * columns : starts[at][bag],
                        columns,
                        position,
                        member.weight,
                        call.pooling == Pooling::Mean ? std::ssize(members) : 1};
        ++position;
        if (!is_wanted(feature) || (row < 0 && term.divisor == 1)) continue;
        // Nothing says whether a pruned row counts in a mean.
        if (row < 0) std::tie(term.weight, term.row_error) = std::pair(0, kUnspecified);
        terms.push_back(term);
        term.source += firsts.back();
        if (table.holds_codes()) terms.push_back(term);
      }
    }
  }
  return terms;
}

/// The gradient of the tables, or else the tables after their steps of SGD.
void train_tables(const BatchedLookup& call, Gather gather, Accumulator accumulator,
                  OracleTensor& result) {
  const auto arithmetic = Arithmetic::of_table_gradient(call.weights.dtype(), accumulator);
  TermModel model{.roundings = 1, .stored_terms = true};
  if (!call.learning_rate || call.optimizer != Optimizer::Sgd)
    return gather.add_table_gradient(result, arithmetic, model);
  result.name.role = Role::InputAfter;
  result.values = call.weights.values();
  model.multiply(quantum_of(std::array{*call.learning_rate}));
  // The learning rate is a float32, and stochastic rounding may go the longer way.
  model.roundings += call.stochastic_rounding ? 2 : 1;
  // Each iteration stores the table.
  model.roundings += 2 * static_cast<int>(call.iterations - 1);
  gather.passes *= static_cast<double>(call.iterations);
  gather.add_table_gradient(result, arithmetic, model, -*call.learning_rate);
}

}  // namespace

std::vector<OracleTensor> oracle(const Case& test_case, Accumulator accumulator) {
  const BatchedLookup call = BatchedLookup::from(test_case);
  const Batch batch = batch_of(call);
  const std::vector<double> table = scaled_values_and_biases(batch);
  Gather gather{.terms = terms_of(call, batch, [](const FeatureBags&) { return true; }),
                .table = {table.data(), quantum_of(call.weights.values())},
                .upstream = Factors::of(call.grad_output),
                .passes = call.autograd == Autograd::Twice ? 2.0 : 1.0};
  if (call.scale_bias)
    gather.table.quantum = std::min(gather.table.quantum, quantum_of(call.scale_bias->values()));
  if (call.sample_weights) gather.weight_quantum = quantum_of(call.sample_weights->values());

  std::vector<OracleTensor> results;
  const auto add = [&](ResultName name, DType dtype, const Shape& shape) -> OracleTensor& {
    OracleTensor& result = results.emplace_back(OracleTensor::zeros(name, dtype, shape));
    result.sums = {static_cast<double>(call.indices.count()),
                   std::max(largest_finite(call.weights), 1.0)};
    return result;
  };
  // Two roundings: of a code times its scale, and of a term to the output's dtype.
  gather.sum_output(add({}, call.output_dtype, output_shape(call, batch)),
                    {call.output_dtype, accumulator}, {.roundings = 2});
  if (!call.backward()) return results;
  if (call.learning_rate || call.weights.requires_grad()) {
    train_tables(call, gather, accumulator,
                 add({Role::Gradient, "weights"}, call.weights.dtype(), call.weights.shape()));
  }
  if (call.optimizer != Optimizer::Sgd) {
    const OracleTensor gradient = std::move(results.back());
    results.pop_back();
    std::ranges::move(after_steps(call, gather.terms, gradient), std::back_inserter(results));
  }
  if (call.sample_weights_grad()) {
    gather.terms =
        terms_of(call, batch, [](const FeatureBags& each) { return each.requires_grad; });
    gather.sum_weights_gradient(
        add({Role::Gradient, "per_sample_weights"}, DType::Float32, call.indices.shape()),
        {DType::Float32, accumulator});
  }
  return results;
}

}  // namespace bagcheck::table_batched_embedding_bag
