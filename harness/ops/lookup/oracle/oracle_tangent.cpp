#include <algorithm>
#include <bit>

#include "ops/lookup/oracle/evaluation.hpp"
#include "ops/lookup/oracle/oracle.hpp"

namespace bagcheck::lookup {
namespace {

TermModel tangent_model(const Evaluation& evaluation, const Tangents& tangents) {
  TermModel model{.quantum = kUnspecified, .stored_terms = true};
  if (tangents.weight) {
    model.quantum = quantum_of(tangents.weight->values()) * evaluation.sample_quantum;
  }
  if (tangents.sample_weights) {
    model.quantum = std::min(
        model.quantum, quantum_of(tangents.sample_weights->values()) * evaluation.table_quantum);
  }
  if (evaluation.lookup.sample_weights) model.multiply(1);
  return model;
}

TermModel model_of_bag(const Evaluation& evaluation, std::int64_t bag, bool reads_table,
                       TermModel model) {
  const auto is_exact = [](auto count) {
    return std::has_single_bit(static_cast<std::uint64_t>(count));
  };
  std::int64_t most_frequent = 1;
  bool exact = true;
  evaluation.for_each_member(bag, [&](auto position, auto row) {
    most_frequent = std::max(most_frequent, evaluation.frequency_at(position));
    exact = exact && is_exact(evaluation.frequency_at(position));
    if (reads_table)
      model.inherited_error = std::max(model.inherited_error, evaluation.row_error(row));
  });
  model.divide(most_frequent, exact);
  if (evaluation.lookup.mode == Mode::Mean) {
    model.divide(evaluation.members_of(bag), is_exact(evaluation.members_of(bag)));
  }
  return model;
}

OracleTensor summed_tangent(const Evaluation& evaluation, const Tangents& tangents) {
  const Lookup& lookup = evaluation.lookup;
  OracleTensor tangent = evaluation.zeros({}, output_shape(lookup));
  const TermModel shared_model = tangent_model(evaluation, tangents);
  std::size_t flat = 0;
  for (std::int64_t bag = 0; bag < evaluation.bags(); ++bag) {
    const TermModel model =
        model_of_bag(evaluation, bag, tangents.sample_weights.has_value(), shared_model);
    const std::int64_t members = lookup.mode == Mode::Mean ? evaluation.members_of(bag) : 1;
    for (std::int64_t column = 0; column < evaluation.columns; ++column) {
      Sum sum;
      bool open = false;
      evaluation.for_each_member(bag, [&](auto position, auto row) {
        const double value = evaluation.table_row(row)[column];
        if (tangents.weight) {
          sum.add(tangents.weight->values()[row * evaluation.columns + column] *
                  evaluation.sample_weight(position) /
                  static_cast<double>(members * evaluation.frequency_at(position)));
        }
        if (tangents.sample_weights) sum.add(tangents.sample_weights->values()[position] * value);
        // A tangent that is absent may be multiplied in as a zero.
        open |= lookup.sample_weights && !std::isfinite(value * evaluation.sample_weight(position));
      });
      if (open) {
        tangent.set(flat++, sum.value, kUnspecified);
      } else {
        tangent.set(flat++, sum, model, evaluation.arithmetic);
      }
    }
  }
  return tangent;
}

}  // namespace

OracleTensor output_tangent(const Lookup& lookup, const Tangents& tangents,
                            Accumulator accumulator) {
  const Evaluation evaluation(lookup, accumulator);
  return lookup.mode == Mode::Max ? max_tangent(evaluation, *tangents.weight)
                                  : summed_tangent(evaluation, tangents);
}

}  // namespace bagcheck::lookup
