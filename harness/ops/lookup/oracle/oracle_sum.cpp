#include <algorithm>
#include <bit>
#include <numeric>

#include "ops/lookup/oracle/evaluation.hpp"

namespace bagcheck::lookup {
namespace {

bool is_power_of_two(std::int64_t count) {
  return std::has_single_bit(static_cast<std::uint64_t>(count));
}

struct Use {
  std::int64_t row;
  std::int64_t position;
  std::int64_t bag;
  /// What the mode divides the bag by.
  std::int64_t divisor;
  std::int64_t frequency;
};

std::vector<Use> uses_by_row(const Evaluation& evaluation) {
  std::vector<Use> uses;
  uses.reserve(evaluation.lookup.input.values().size());
  for (std::int64_t bag = 0; bag < evaluation.bags(); ++bag) {
    const std::int64_t divisor =
        evaluation.lookup.mode == Mode::Mean ? evaluation.members_of(bag) : 1;
    evaluation.for_each_member(bag, [&](auto position, auto row) {
      uses.push_back({row, position, bag, divisor, evaluation.frequency_at(position)});
    });
  }
  std::ranges::stable_sort(uses, {}, &Use::row);
  return uses;
}

TermModel gradient_model(const Evaluation& evaluation, std::span<const Use> uses) {
  TermModel model{.quantum = evaluation.upstream_quantum, .stored_terms = true};
  if (evaluation.lookup.sample_weights) model.multiply(evaluation.sample_quantum);
  model.divide(std::ranges::max(uses, {}, &Use::divisor).divisor,
               std::ranges::all_of(uses, is_power_of_two, &Use::divisor));
  model.divide(std::ranges::max(uses, {}, &Use::frequency).frequency,
               std::ranges::all_of(uses, is_power_of_two, &Use::frequency));
  return model;
}

}  // namespace

OracleTensor copied_output(const Evaluation& evaluation) {
  OracleTensor output = evaluation.zeros({}, output_shape(evaluation.lookup));
  output.copied = !evaluation.renormed;
  std::size_t flat = 0;
  for (std::int64_t position = 0; position < evaluation.bags(); ++position) {
    const std::int64_t row = evaluation.lookup.input.index(position);
    for (std::int64_t column = 0; column < evaluation.columns; ++column) {
      output.set(flat++, evaluation.table_row(row)[column], evaluation.table_slack(row, column));
    }
  }
  return output;
}

OracleTensor summed_output(const Evaluation& evaluation) {
  OracleTensor output = evaluation.zeros({}, output_shape(evaluation.lookup));
  std::vector<Sum> sums(static_cast<std::size_t>(evaluation.columns));
  std::size_t flat = 0;
  for (std::int64_t bag = 0; bag < evaluation.bags(); ++bag) {
    TermModel model{.quantum = evaluation.table_quantum};
    if (evaluation.lookup.sample_weights) model.multiply(evaluation.sample_quantum);
    std::ranges::fill(sums, Sum());
    std::int64_t members = 0;
    evaluation.for_each_member(bag, [&](auto position, auto row) {
      ++members;
      model.inherited_error = std::max(model.inherited_error, evaluation.row_error(row));
      const double factor = evaluation.sample_weight(position);
      const double* values = evaluation.table_row(row);
      for (Sum& sum : sums) sum.add(factor * *values++);
    });
    if (evaluation.lookup.mode == Mode::Mean) model.divide(members, is_power_of_two(members));
    for (Sum& sum : sums) {
      sum.value /= model.divisor;
      sum.magnitude /= model.divisor;
      output.set(flat++, sum, model, evaluation.arithmetic);
    }
  }
  return output;
}

OracleTensor summed_table_gradient(const Evaluation& evaluation) {
  OracleTensor gradient =
      evaluation.zeros({Role::Gradient, "weight"}, evaluation.lookup.weight.shape());
  const std::vector<Use> all_uses = uses_by_row(evaluation);
  std::vector<Sum> sums(static_cast<std::size_t>(evaluation.columns));
  for (auto first = all_uses.begin(); first != all_uses.end();) {
    const std::int64_t row = first->row;
    const std::span uses(first,
                         std::ranges::upper_bound(first, all_uses.end(), row, {}, &Use::row));
    first += std::ssize(uses);
    std::ranges::fill(sums, Sum());
    for (const Use& use : uses) {
      const double factor =
          evaluation.sample_weight(use.position) / static_cast<double>(use.divisor * use.frequency);
      const double* upstream = evaluation.upstream_row(use.bag);
      for (Sum& sum : sums) sum.add(factor * *upstream++);
    }
    const TermModel model = gradient_model(evaluation, uses);
    auto flat = static_cast<std::size_t>(row * evaluation.columns);
    for (const Sum& once : sums) {
      gradient.set(flat++, evaluation.accumulated(once), model,
                   evaluation.table_gradient_arithmetic);
    }
  }
  return gradient;
}

OracleTensor sample_weights_gradient(const Evaluation& evaluation) {
  OracleTensor gradient =
      evaluation.zeros({Role::Gradient, "per_sample_weights"}, evaluation.lookup.input.shape());
  TermModel model{.quantum = evaluation.upstream_quantum, .stored_terms = true};
  model.multiply(evaluation.table_quantum);
  for (std::int64_t bag = 0; bag < evaluation.bags(); ++bag) {
    evaluation.for_each_member(bag, [&](auto position, auto row) {
      Sum once;
      for (std::int64_t column = 0; column < evaluation.columns; ++column) {
        once.add(evaluation.upstream_row(bag)[column] * evaluation.table_row(row)[column]);
      }
      model.inherited_error = evaluation.row_error(row);
      gradient.set(static_cast<std::size_t>(position), evaluation.accumulated(once), model,
                   evaluation.arithmetic);
    });
  }
  return gradient;
}

}  // namespace bagcheck::lookup
