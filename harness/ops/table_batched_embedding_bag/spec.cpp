#include <algorithm>

#include "ops/arguments.hpp"
#include "ops/lookup/generator/sizes.hpp"
#include "ops/table_batched_embedding_bag/table_batched.hpp"

namespace bagcheck::table_batched_embedding_bag {
namespace {

/// The tensors that a call need not give.
constexpr std::array<std::pair<std::string_view, std::optional<Tensor> BatchedLookup::*>, 11>
    kOptionalTensors = {{{"feature_table_map", &BatchedLookup::table_map},
                         {"per_sample_weights", &BatchedLookup::sample_weights},
                         {"feature_requires_grad", &BatchedLookup::feature_requires_grad},
                         {"batch_size_per_feature_per_rank", &BatchedLookup::batch_sizes},
                         {"table_bits", &BatchedLookup::table_bits},
                         {"scale_bias", &BatchedLookup::scale_bias},
                         {"index_remapping", &BatchedLookup::remapping},
                         {"momentum1", &BatchedLookup::momentum1},
                         {"momentum2", &BatchedLookup::momentum2},
                         {"step", &BatchedLookup::step},
                         {"grad_output", &BatchedLookup::grad_output}}};
constexpr auto kOptimizerConstants =
    std::to_array<std::pair<std::string_view, double BatchedLookup::*>>(
        {{"eps", &BatchedLookup::eps},
         {"beta1", &BatchedLookup::beta1},
         {"beta2", &BatchedLookup::beta2}});

std::vector<Parameter> parameters() {
  using enum ParameterType;
  Parameter optimizer = choice_among<Optimizer>("optimizer");
  optimizer.needed_by = "optimizer!=sgd";
  return {{.name = "weights",
           .type = Values,
           .required = true,
           .differentiable = true,
           .written_when = "learning_rate"},
          {.name = "embedding_specs", .type = Indices, .required = true},
          {.name = "indices", .type = Indices, .required = true, .axes = {Axis::Positions}},
          {.name = "offsets",
           .type = Indices,
           .required = true,
           .axes = {Axis::Bags},
           .bag_marks = BagMarks::Bounds},
          {.name = "feature_table_map", .type = Indices},
          choice_among<Pooling>("pooling_mode"),
          {.name = "per_sample_weights",
           .type = Values,
           .differentiable = true,
           .axes = {Axis::Positions}},
          {.name = "feature_requires_grad", .type = Indices},
          {.name = "batch_size_per_feature_per_rank", .type = Indices},
          choice_among<DType>("output_dtype", kOutputDTypes),
          {.name = "learning_rate", .type = Real, .values_to_try = {1.0}},
          {.name = "stochastic_rounding", .type = Flag, .default_value = false},
          {.name = "table_bits", .type = Indices},
          {.name = "scale_bias", .type = Values},
          {.name = "index_remapping", .type = Indices},
          {.name = "use_array_for_index_remapping", .type = Flag, .default_value = true},
          {.name = "row_alignment", .type = Integer},
          optimizer,
          {.name = "eps", .type = Real, .default_value = 1e-8, .values_to_try = {1.0}},
          {.name = "beta1", .type = Real, .default_value = 0.9, .values_to_try = {0.5}},
          {.name = "beta2", .type = Real, .default_value = 0.999, .values_to_try = {0.75}},
          {.name = "momentum1",
           .type = Values,
           .written_when = "optimizer",
           .default_dtype = DType::Float32},
          {.name = "momentum2",
           .type = Values,
           .written_when = "optimizer",
           .default_dtype = DType::Float32},
          {.name = "step", .type = Indices, .written_when = "optimizer"},
          {.name = "iterations",
           .type = Integer,
           .default_value = std::int64_t{1},
           .values_to_try = {std::int64_t{2}},
           .withheld = true},
          {.name = "grad_output", .type = Upstream}};
}

std::int64_t largest_result(const Case& test_case) {
  const BatchedLookup call = BatchedLookup::from(test_case);
  std::int64_t widest = 0;
  for (std::int64_t table = 0; table < call.table_count(); ++table) {
    widest = std::max(widest, call.columns_of(table));
  }
  return std::max(call.weights.count(),
                  widest * std::max(call.indices.count(), call.offsets.count()));
}

bool is_small(const Features& features) {
  using lookup::SizeAxis;
  return std::ranges::all_of(
      std::array{SizeAxis::Columns, SizeAxis::Rows, SizeAxis::Bags, SizeAxis::BagLength},
      [&](SizeAxis axis) { return features[feature_of(axis)] <= small_limit(axis); });
}

}  // namespace

const OperatorSpec& spec() {
  static const OperatorSpec instance = {
      .signature = {.name = "table_batched_embedding_bag",
                    .parameters = parameters(),
                    .outputs = {{.name = "output", .upstream = "grad_output"}},
                    .call = {}},
      .in_default_run = false,
      .features = own_features(),
      .describe = describe,
      .rules = names_of<Rule>(),
      .validity = [](const Case& each) { return validity(BatchedLookup::from(each)); },
      .check = check,
      .oracle = oracle,
      .largest_result = largest_result,
      .generator = generator,
      .is_small = is_small,
      .own_edits = own_edits,
      .own_cuts = own_cuts,
      .plain_values = plain_values,
  };
  return instance;
}

BatchedLookup BatchedLookup::from(const Case& test_case) {
  BatchedLookup call{*test_case.tensor(0), *test_case.tensor(1), *test_case.tensor(2),
                     *test_case.tensor(3)};
  for (const auto& [name, field] : kOptionalTensors)
    call.*field = argument_of<Tensor>(test_case, name);
  call.pooling = chosen<Pooling>(test_case, "pooling_mode");
  call.output_dtype = chosen<DType>(test_case, "output_dtype");
  call.learning_rate = argument_of<double>(test_case, "learning_rate");
  call.stochastic_rounding = *argument_of<bool>(test_case, "stochastic_rounding");
  call.remaps_by_array = *argument_of<bool>(test_case, "use_array_for_index_remapping");
  call.row_alignment = argument_of<std::int64_t>(test_case, "row_alignment");
  call.optimizer = chosen<Optimizer>(test_case, "optimizer");
  for (const auto& [name, field] : kOptimizerConstants)
    call.*field = *argument_of<double>(test_case, name);
  call.iterations = *argument_of<std::int64_t>(test_case, "iterations");
  call.autograd = test_case.autograd;
  call.threads = test_case.threads;
  call.guard = test_case.guard;
  return call;
}

Case BatchedLookup::to_case() const {
  Case test_case{.signature = &spec().signature,
                 .arguments = {weights, specs, indices, offsets},
                 .autograd = autograd,
                 .threads = threads,
                 .guard = guard};
  for (const auto& [name, field] : kOptionalTensors) set_argument(test_case, name, this->*field);
  set_argument(test_case, "pooling_mode", EnumValue{name_of(pooling)});
  set_argument(test_case, "output_dtype", EnumValue{name_of(output_dtype)});
  set_argument(test_case, "learning_rate", learning_rate);
  set_argument(test_case, "stochastic_rounding", stochastic_rounding);
  set_argument(test_case, "use_array_for_index_remapping", remaps_by_array);
  set_argument(test_case, "row_alignment", row_alignment);
  set_argument(test_case, "optimizer", EnumValue{name_of(optimizer)});
  for (const auto& [name, field] : kOptimizerConstants) set_argument(test_case, name, this->*field);
  set_argument(test_case, "iterations", iterations);
  return test_case;
}

std::int64_t BatchedLookup::state_size() const {
  std::int64_t rows = 0;
  for (std::int64_t table = 0; table < table_count(); ++table) rows += rows_of(table);
  return optimizer == Optimizer::RowwiseAdagrad ? rows : weights.count();
}

bool BatchedLookup::has_mixed_widths() const {
  for (std::int64_t table = 1; table < table_count(); ++table) {
    if (columns_of(table) != columns_of(0)) return true;
  }
  return false;
}

}  // namespace bagcheck::table_batched_embedding_bag
