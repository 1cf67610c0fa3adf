#include <algorithm>

#include "ops/lookup/calls/kernels.hpp"

namespace bagcheck::lookup {
namespace {

constexpr std::array<std::string_view, 3> kAuxiliaryNames = {"offset2bag", "bag_size",
                                                             "max_indices"};

/// offset2bag, bag_size and max_indices, with the meaning that all of PyTorch's own backends give
/// them. They stand in for those of a backend that has no forward kernel.
std::array<Tensor, 3> auxiliary_inputs(const Lookup& lookup) {
  const Bounds bounds = *bounds_of(lookup);
  const std::int64_t bags = std::ssize(bounds) - 1;
  const std::int64_t columns = lookup.mode == Mode::Max ? lookup.columns() : 0;
  const std::vector<double>& table = lookup.weight.values();
  std::vector<double> bag_of(lookup.input.values().size());
  std::vector<double> sizes(static_cast<std::size_t>(bags));
  std::vector<double> winners(static_cast<std::size_t>(bags * columns), -1);
  for (std::int64_t bag = 0; bag < bags; ++bag) {
    for (std::int64_t position = bounds[bag]; position < bounds[bag + 1]; ++position) {
      bag_of[position] = static_cast<double>(bag);
      const std::int64_t row = lookup.input.index(position);
      if (row == lookup.padding_row()) continue;
      ++sizes[bag];
      for (std::int64_t column = 0; column < columns; ++column) {
        double& winner = winners[bag * columns + column];
        const auto best = static_cast<std::int64_t>(winner);
        if (best < 0 || table[row * columns + column] > table[best * columns + column]) {
          winner = static_cast<double>(row);
        }
      }
    }
  }
  const DType dtype = std::min(lookup.input.dtype(), lookup.offsets->dtype());
  return {Tensor(dtype, lookup.input.shape(), std::move(bag_of)),
          Tensor(dtype, {bags}, std::move(sizes)),
          Tensor(dtype, {bags, columns}, std::move(winners))};
}

/// In the forms that ATen takes, where those differ from the function's.
void derive_kernel_arguments(const Case& test_case, Case& called) {
  const Kernel& kernel = *kernel_named(test_case.call);
  const Lookup lookup = as_kernel_has_it(from_case(test_case), kernel);
  const auto set = [&](std::string_view name, Argument value) {
    const Signature& signature = *called.signature;
    if (signature.has(name)) called.arguments[signature.slot_of(name)] = std::move(value);
  };
  set("mode", static_cast<std::int64_t>(lookup.mode));
  set("padding_idx", lookup.padding_row().value_or(-1));
  set("num_weights", lookup.rows());
  set("sparse", lookup.sparse);
  set("scale_grad_by_freq", lookup.scale_grad_by_freq);
  set("include_last_offset", lookup.include_last_offset);
  if (!kernel.is_backward()) return;
  if (!lookup.grad_output) {
    set("grad_output",
        Tensor(lookup.weight.dtype(), output_shape(lookup), Fill{.low = 1, .high = 1}));
  }
  if (!lookup.bagged()) return;
  const std::array<Tensor, 3> auxiliary = auxiliary_inputs(lookup);
  for (std::size_t index = 0; index < auxiliary.size(); ++index) {
    set(kAuxiliaryNames.at(index), auxiliary.at(index));
  }
}

Parameter kernel_parameter(const Signature& function, const Kernel& kernel, std::string_view name) {
  Parameter parameter{name,
                      name == "num_weights" ? ParameterType::Integer : ParameterType::Indices};
  if (function.has(name)) parameter = function.parameters[function.slot_of(name)];
  if (parameter.type == ParameterType::Upstream) parameter.type = ParameterType::Values;
  parameter.required = true;
  parameter.differentiable = parameter.differentiable && kernel.job == KernelJob::Forward;
  return parameter;
}

std::vector<Output> kernel_outputs(const Kernel& kernel) {
  if (kernel.job == KernelJob::TableGradient)
    return {{.name = "weight_grad", .gradient_of = "weight"}};
  if (kernel.job == KernelJob::SampleWeightsGradient) {
    return {{.name = "per_sample_weights_grad", .gradient_of = "per_sample_weights"}};
  }
  std::vector<Output> outputs = {{"output", kernel.job == KernelJob::Forward ? "grad_output" : ""}};
  if (kernel.job == KernelJob::Renorm) return outputs;
  for (const std::string_view name : kAuxiliaryNames)
    outputs.push_back({.name = name, .auxiliary = true});
  return outputs;
}

Signature kernel_signature(const Signature& function, const Kernel& kernel) {
  const auto name_of_kernel = [](const Kernel& each) {
    return each.call.substr(each.call.rfind(':') + 1);
  };
  Signature signature{.name = name_of_kernel(kernel),
                      .outputs = kernel_outputs(kernel),
                      .call = {.name = kernel.call,
                               .python_module = "torch.ops.aten",
                               .cpp_header = kernel.cpp_header,
                               .cpp_function = kernel.cpp_function,
                               .aten = kernel.call,
                               .kernels = function.call.kernels,
                               .derive_arguments = derive_kernel_arguments}};
  for (const std::string_view name : kernel.parameters) {
    signature.parameters.push_back(kernel_parameter(function, kernel, name));
  }
  if (kernel.job == KernelJob::Forward)
    signature.parameters.push_back({"grad_output", ParameterType::Upstream});
  if (kernel.op != OpName::EmbeddingBag || !kernel.is_backward()) return signature;

  const Kernel& forward = kernels().front();
  signature.call.prepared_by = name_of_kernel(forward);
  std::vector<std::string_view> needed = forward.parameters;
  needed.insert(needed.end(), kAuxiliaryNames.begin(), kAuxiliaryNames.end());
  for (const std::string_view name : needed) {
    if (signature.has(name)) continue;
    Parameter& withheld =
        signature.parameters.emplace_back(kernel_parameter(function, kernel, name));
    withheld.required = false;
    withheld.withheld = true;
  }
  return signature;
}

}  // namespace

std::vector<Signature> other_calls_of(const Signature& function, OpName op) {
  std::vector<Signature> calls = {
      {.name = op == OpName::Embedding ? "embedding_module" : "embedding_bag_module",
       .parameters = function.parameters,
       .outputs = function.outputs,
       .call = {.name = kModuleCall,
                .python_module = "bagcheck_runner.functions.modules",
                .kernels = function.call.kernels,
                .wraps = function.name}},
      {.name = op == OpName::Embedding ? "prepare_embedding" : "prepare_embedding_bag",
       .parameters = function.parameters,
       .outputs = function.outputs,
       .call = {.name = kPreparedCall, .kernels = function.call.kernels}}};
  for (const Kernel& kernel : kernels()) {
    if (kernel.op == op) calls.push_back(kernel_signature(function, kernel));
  }
  return calls;
}

}  // namespace bagcheck::lookup
