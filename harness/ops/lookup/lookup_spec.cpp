#include "ops/lookup/lookup_spec.hpp"

#include <algorithm>

#include "ops/cost.hpp"
#include "ops/lookup/calls/calls.hpp"
#include "ops/lookup/calls/kernels.hpp"
#include "ops/lookup/features.hpp"
#include "ops/lookup/generator/lookalike.hpp"
#include "ops/lookup/generator/sizes.hpp"
#include "ops/lookup/sequence/sequence.hpp"

namespace bagcheck::lookup {
namespace {

void check_skipped_rows(const Lookup& lookup, const Validity& validity) {
  constexpr double kLargestTable = 0x1p36;
  const auto rows = static_cast<double>(lookup.weight.skipped_rows() + lookup.rows());
  if (!validity.has_results() || lookup.weight.view() != contiguous_view(lookup.weight.shape())) {
    throw Misfit("skipped_rows needs a valid case with a contiguous table");
  }
  if (rows * static_cast<double>(std::max<std::int64_t>(lookup.columns(), 1)) > kLargestTable) {
    throw Misfit("with skipped_rows the table has more than the limit of 2^36 elements");
  }
  if (lookup.input.dtype() == DType::Int32 && rows > 0x1p31) {
    throw Misfit("int32 indices cannot reach past skipped_rows");
  }
}

void check(const Case& test_case, ValidityOf validity_of) {
  if (const std::string misfit = misfit_of(test_case, validity_of); !misfit.empty())
    throw Misfit(misfit);
  const Lookup lookup = from_case(test_case);
  // The oracle visits each term.
  if (!has_tensor_files(test_case) && lookup.weight.rank() >= 2 &&
      lookup.input.count() * lookup.weight.shape().back() > std::int64_t{1} << 32) {
    throw Misfit("indices times columns is above the limit of 2^32 terms");
  }
  if (table_with_skipped_rows(test_case) != nullptr)
    check_skipped_rows(lookup, validity_of(lookup));
}

std::int64_t largest_result(const Case& test_case) {
  const Samples samples = samples_of(test_case);
  const Lookup& lookup = samples.front();
  const std::int64_t bags = lookup.offsets ? lookup.offsets->count() : 0;
  const bool row_for_each_index =
      !lookup.bagged() || lookup.sparse ||
      (test_case.call != kFunctionCall && test_case.call != kPreparedCall) ||
      test_case.transform != Transform::None;
  const std::int64_t leading = lookup.input.rank() == 2 ? lookup.input.size(0) : 0;
  std::int64_t largest =
      std::max(row_for_each_index ? lookup.input.count() : leading, bags) * lookup.columns();
  if (samples.size() > 1) largest = std::max(largest, lookup.weight.count()) * std::ssize(samples);
  for (const Argument& argument : test_case.arguments) {
    if (const auto* tensor = std::get_if<Tensor>(&argument))
      largest = std::max(largest, storage_size(tensor->shape(), tensor->view()));
  }
  return largest;
}

bool is_small(const Features& features) {
  const bool bagged = features[feature::kBags] != kAbsent;
  return features[feature::kRows] <= small_limit(SizeAxis::Rows) &&
         features[feature::kColumns] <= small_limit(SizeAxis::Columns) &&
         features[feature::kBags] <= small_limit(SizeAxis::Bags) &&
         features[bagged ? feature::kBagLength : feature::kIndices] <=
             small_limit(SizeAxis::BagLength);
}

std::vector<std::optional<Case>> lookalikes(const Case& test_case, ValidityOf validity_of) {
  std::vector<std::optional<Case>> all(kDifferences);
  if (!validity_of_call(test_case, validity_of).has_results() || cost_of(test_case).is_slow())
    return all;
  const Samples samples = samples_of(test_case);
  for (int difference = 0; difference < kDifferences; ++difference) {
    Samples others;
    for (const Lookup& sample : samples) {
      if (auto other = lookalike_of(sample, static_cast<Difference>(difference)))
        others.push_back(*std::move(other));
    }
    if (others.size() != samples.size()) continue;
    const std::optional<Case> lookalike = with_samples(test_case, others);
    if (lookalike && misfit_of(*lookalike, validity_of).empty()) all[difference] = lookalike;
  }
  return all;
}

std::optional<Case> as_the_cpu_runs_it(const Case& test_case) {
  if (test_case.call != kPreparedCall && test_case.transform != Transform::GraphCapture)
    return std::nullopt;
  Case plain = test_case;
  plain.call = kFunctionCall;
  plain.transform = Transform::None;
  return plain;
}

Signature signature_of(const Definition& definition) {
  std::vector<Parameter> parameters = lookup_parameters(definition.op, definition.modes);
  parameters.push_back(
      {.name = "grad_output",
       .type = ParameterType::Upstream,
       .axes = {definition.op == OpName::Embedding ? Axis::Positions : Axis::Bags, Axis::Columns}});
  std::ranges::copy(transform_parameters(definition.op), std::back_inserter(parameters));
  Signature signature = {
      .name = name_of(definition.op),
      .parameters = std::move(parameters),
      .outputs = {{.name = "output", .upstream = "grad_output"}},
      .call = {.python_module = "torch.nn.functional",
               .cpp_header = "torch/nn/functional/embedding.h",
               .cpp_function = definition.cpp_function,
               .cpp_options = definition.cpp_options,
               // Each of the two uses kernels of the other.
               .kernels = {"embedding", "embedding_backward", "embedding_dense_backward",
                           "embedding_sparse_backward", "embedding_renorm_", "embedding_bag",
                           "_embedding_bag", "_embedding_bag_forward_only",
                           "_embedding_bag_backward", "_embedding_bag_dense_backward",
                           "_embedding_bag_sparse_backward",
                           "_embedding_bag_per_sample_weights_backward"}},
      .transforms = {Transform::DoubleBackward, Transform::Jvp, Transform::Vmap,
                     Transform::PerSampleGrad, Transform::Autocast, Transform::Jagged,
                     Transform::Opcheck, Transform::Compile, Transform::GraphCapture},
      .skips_rows_of = "weight"};
  signature.other_calls = other_calls_of(signature, definition.op);
  return signature;
}

}  // namespace

std::vector<Parameter> lookup_parameters(OpName op, const Modes& modes) {
  using enum ParameterType;
  using enum Axis;
  const std::vector<Axis> of_input =
      op == OpName::Embedding ? std::vector{Positions} : std::vector{Bags, Positions};
  std::vector<Parameter> parameters = {
      {.name = "input",
       .type = Indices,
       .required = true,
       .axes = of_input,
       .points_into = {MappedRows, Rows}},
      {.name = "weight",
       .type = Values,
       .required = true,
       .differentiable = true,
       .written_when = "max_norm",
       .axes = {Rows, Columns}},
      {.name = "padding_idx", .type = Integer, .points_into = {Rows}},
      // Below the norm of any plain row. The second does not fit a float32.
      {.name = "max_norm", .type = Real, .values_to_try = {0.5, 0.1}},
      {.name = "norm_type",
       .type = Real,
       .default_value = 2.0,
       .values_to_try = {1.0, 3.0, HUGE_VAL}},
      {.name = "scale_grad_by_freq", .type = Flag, .default_value = false},
      {.name = "sparse", .type = Flag, .default_value = false}};
  if (op == OpName::Embedding) return parameters;
  parameters.insert(
      parameters.begin() + 2,
      {{.name = "offsets",
        .type = Indices,
        .axes = {Bags},
        .bag_marks = BagMarks::Starts,
        .closed_when = "include_last_offset"},
       {.name = "mode", .type = Choice, .default_value = modes.by_default, .choices = modes.all},
       {.name = "per_sample_weights", .type = Values, .differentiable = true, .axes = of_input},
       {.name = "include_last_offset", .type = Flag, .default_value = false}});
  return parameters;
}

OperatorSpec lookup_spec(const Definition& definition) {
  const ValidityOf validity = definition.validity;
  OperatorSpec single = {
      .signature = signature_of(definition),
      .required = true,
      .features = lookup_features(definition.op),
      .describe = describe_call,
      .rules = names_of<Rule>(),
      .validity = [=](const Case& each) { return validity_of_call(each, validity); },
      .check = [=](const Case& each) { check(each, validity); },
      .oracle = call_results,
      .on_cpu = as_the_cpu_runs_it,
      .largest_result = largest_result,
      .generator = definition.generator,
      .further_generators = definition.further_generators,
      .is_small = is_small,
      .own_edits = [=](const Case& each) { return call_edits(each, validity); },
      .lookalikes = [=](const Case& each) { return lookalikes(each, validity); },
  };
  return with_sequences(std::move(single), validity);
}

}  // namespace bagcheck::lookup
