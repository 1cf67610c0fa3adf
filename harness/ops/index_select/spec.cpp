#include <algorithm>

#include "ops/index_select/index_select.hpp"
#include "ops/lookup/feature_specs.hpp"

namespace bagcheck::index_select {
namespace {

constinit const FeatureSpec kRepeatedIndex{
    .name = "repeated_index",
    .phrases = {"no row is selected twice", "a row is selected twice"},
    .derived = true};

void describe(const Case& test_case, Features& features) {
  const Call call = Call::from(test_case);
  std::vector<double> rows = call.index.values();
  std::ranges::sort(rows);
  features.set(kRepeatedIndex, std::ranges::adjacent_find(rows) != rows.end());
  features.set(feature::kIndexDType, call.index.dtype());
  features.set(feature::kInputLayout, call.input.layout());
  features.set(feature::kRows, call.rows());
  features.set(feature::kColumns, call.columns());
  features.set(feature::kIndices, call.index.count());
}

void check(const Case& test_case) {
  const Call call = Call::from(test_case);
  if (test_case.arguments[test_case.signature->slot_of("dim")] != Argument(std::int64_t{0})) {
    throw Misfit("dim", "only dim 0 is modelled");
  }
  if (call.input.rank() != 2 || !is_floating(call.input.dtype())) {
    throw Misfit("input", "only a 2-D floating input is modelled");
  }
  const DType index_dtype = call.index.dtype();
  if (call.index.rank() != 1 || (index_dtype != DType::Int64 && index_dtype != DType::Int32)) {
    throw Misfit("index", "only a 1-D index of int64 or int32 is modelled");
  }
  const std::optional<Tensor>& upstream = call.grad_output;
  if (test_case.transform == Transform::Jvp && (upstream || !call.backward())) {
    throw Misfit("transform", "jvp needs an input that requires grad, and no grad_output");
  }
  if (upstream &&
      (upstream->shape() != call.output_shape() || upstream->dtype() != call.input.dtype())) {
    throw Misfit("grad_output", "it must have the shape and dtype of the output");
  }
}

std::int64_t largest_result(const Case& test_case) {
  const Call call = Call::from(test_case);
  return std::max(element_count(call.output_shape()),
                  storage_size(call.input.shape(), call.input.view()));
}

}  // namespace

const OperatorSpec& spec() {
  using enum ParameterType;
  static const OperatorSpec instance = {
      .signature = {.name = "index_select",
                    .parameters = {{.name = "input",
                                    .type = Values,
                                    .required = true,
                                    .differentiable = true,
                                    .axes = {Axis::Rows, Axis::Columns}},
                                   {.name = "dim", .type = Integer, .required = true},
                                   {.name = "index",
                                    .type = Indices,
                                    .required = true,
                                    .axes = {Axis::Positions},
                                    .points_into = {Axis::Rows}},
                                   {.name = "grad_output",
                                    .type = Upstream,
                                    .axes = {Axis::Positions, Axis::Columns}}},
                    .outputs = {{.name = "output", .upstream = "grad_output"}},
                    .call = {.python_module = "torch",
                             .cpp_header = "ATen/ops/index_select.h",
                             .cpp_function = "at::index_select",
                             .aten = "aten::index_select",
                             .kernels = {"index_select", "index_select_backward", "index_add_"}},
                    .transforms = {Transform::Jvp, Transform::Autocast}},
      .in_default_run = false,
      .features = {kRepeatedIndex, feature::kIndexDType, feature::kInputLayout, feature::kRows,
                   feature::kColumns, feature::kIndices},
      .describe = describe,
      .rules = names_of<Rule>(),
      .validity = validity,
      .check = check,
      .oracle = oracle,
      .largest_result = largest_result,
      .generator = generator,
  };
  return instance;
}

Call Call::from(const Case& test_case) {
  const Tensor* upstream = test_case.tensor("grad_output");
  return {*test_case.tensor("input"), *test_case.tensor("index"),
          upstream != nullptr ? std::optional(*upstream) : std::nullopt, test_case.autograd,
          test_case.threads};
}

Case Call::to_case() const {
  return {.signature = &spec().signature,
          .arguments = {input, std::int64_t{0}, index,
                        grad_output ? Argument(*grad_output) : Argument()},
          .autograd = autograd,
          .threads = threads};
}

}  // namespace bagcheck::index_select
