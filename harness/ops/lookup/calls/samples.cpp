#include "ops/lookup/calls/samples.hpp"

#include <fmt/format.h>

#include "ops/lookup/calls/batch.hpp"
#include "ops/lookup/calls/jagged.hpp"
#include "ops/lookup/calls/kernels.hpp"
#include "ops/lookup/reshape.hpp"

namespace bagcheck::lookup {
namespace {

void keep_tangents(const Case& model, Case& test_case) {
  for (const auto& [name, tangent_name] : kTangentNames) {
    const Tensor* tangent = model.tensor(tangent_name);
    const Tensor* moved = test_case.tensor(name);
    if (tangent == nullptr || moved == nullptr || !moved->requires_grad()) continue;
    const Tensor fitted = tangent->shape() == moved->shape()
                              ? *tangent
                              : tangent->with_contents(moved->shape(), kPlainUpstream);
    set_argument(test_case, tangent_name, fitted.with_dtype(moved->dtype()));
  }
}

bool is_taken(std::string_view parameter, Transform transform) {
  for (const TransformOption& option : kTransformOptions) {
    if (parameter == option.feature->name) return transform == option.transform;
  }
  if (parameter == "vmap_over") return is_batched(transform);
  if (parameter.starts_with("jagged_")) return transform == Transform::Jagged;
  return !parameter.ends_with("_tangent") || takes_tangents(transform);
}

std::string tangents_misfit(const Case& test_case) {
  if (test_case.transform == Transform::Jvp && test_case.gives("grad_output"))
    return "jvp takes weight_tangent, and no grad_output";
  for (const auto& [name, tangent_name] : kTangentNames) {
    const Tensor* tangent = test_case.tensor(tangent_name);
    const Tensor* moved = test_case.tensor(name);
    if (tangent != nullptr &&
        (moved == nullptr || !moved->requires_grad() || moved->shape() != tangent->shape() ||
         moved->dtype() != tangent->dtype())) {
      return fmt::format("{} needs a {} of its shape and dtype that requires grad", tangent_name,
                         name);
    }
  }
  return "";
}

}  // namespace

Samples samples_of(const Case& test_case) {
  Lookup lookup = from_case(test_case);
  if (is_batched(test_case.transform)) return unbatched(lookup, vmap_over_of(test_case));
  if (test_case.transform == Transform::Jagged)
    lookup = without_holes(std::move(lookup), test_case);
  if (const Kernel* kernel = kernel_named(test_case.call))
    lookup = as_kernel_has_it(std::move(lookup), *kernel);
  Samples samples;
  samples.push_back(std::move(lookup));
  return samples;
}

std::optional<Case> with_samples(const Case& model, const Samples& samples) {
  const Kernel* kernel = kernel_named(model.call);
  std::optional<Case> test_case =
      is_batched(model.transform)            ? batched(samples, model)
      : model.transform == Transform::Jagged ? as_jagged(samples.front(), model)
      : kernel != nullptr ? to_case(as_kernel_has_it(samples.front(), *kernel), *model.signature)
                          : to_case(samples.front(), *model.signature);
  if (!test_case) return std::nullopt;
  test_case->call = model.call;
  test_case->transform = model.transform;
  for (const TransformOption& option : kTransformOptions) {
    const std::string_view name = option.feature->name;
    if (model.gives(name)) set_argument(*test_case, name, argument_of<EnumValue>(model, name));
  }
  if (takes_tangents(model.transform)) keep_tangents(model, *test_case);
  return test_case;
}

std::string transform_misfit(const Case& test_case) {
  const Transform transform = test_case.transform;
  for (std::size_t slot = 0; slot < test_case.arguments.size(); ++slot) {
    const std::string_view name = test_case.parameter(slot).name;
    if (!std::holds_alternative<std::monostate>(test_case.arguments[slot]) &&
        !is_taken(name, transform)) {
      return fmt::format(R"({} does not go with the transform "{}")", name, name_of(transform));
    }
  }
  if (transform == Transform::None) return "";
  const Lookup lookup = from_case(test_case);
  if (is_complex(lookup.weight.dtype())) return "a complex table is not modelled under a transform";
  if ((takes_tangents(transform) || transform == Transform::PerSampleGrad) &&
      (!lookup.backward() || lookup.autograd != Autograd::Once)) {
    return fmt::format(R"({} needs an argument that requires grad, and "autograd": "once")",
                       name_of(transform));
  }
  if (transform >= Transform::Compile && lookup.autograd == Autograd::Twice)
    return fmt::format(R"({} does not go with "autograd": "twice")", name_of(transform));
  if (is_batched(transform)) return std::string(batch_misfit(lookup, test_case));
  if (transform == Transform::Jagged) return std::string(jagged_misfit(lookup, test_case));
  return tangents_misfit(test_case);
}

std::vector<Parameter> transform_parameters(OpName op) {
  using enum ParameterType;
  const auto withheld = [](Parameter parameter) {
    parameter.withheld = true;
    return parameter;
  };
  std::vector<Parameter> parameters = {
      withheld(choice_among<VmapOver>("vmap_over")),
      withheld(choice_among<VmapDim>("vmap_dim")),
      withheld(choice_among<ComputedIndices>("computed_indices")),
      withheld(choice_among<Consumer>("consumer")),
      {.name = "jagged_offsets",
       .type = Indices,
       .axes = {Axis::Bags},
       .bag_marks = BagMarks::Bounds,
       .withheld = true},
      {.name = "jagged_lengths",
       .type = Indices,
       .axes = {Axis::Bags},
       .bag_marks = BagMarks::Lengths,
       .withheld = true},
      {.name = "weight_tangent", .type = Upstream, .axes = {Axis::Rows, Axis::Columns}}};
  if (op == OpName::EmbeddingBag) {
    parameters.push_back({.name = "per_sample_weights_tangent",
                          .type = Upstream,
                          .axes = {Axis::Bags, Axis::Positions}});
  }
  return parameters;
}

}  // namespace bagcheck::lookup
