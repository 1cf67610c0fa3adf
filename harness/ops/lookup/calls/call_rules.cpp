#include <fmt/format.h>

#include <algorithm>

#include "ops/lookup/calls/batch.hpp"
#include "ops/lookup/calls/calls.hpp"
#include "ops/lookup/calls/jagged.hpp"
#include "ops/lookup/calls/kernels.hpp"
#include "ops/lookup/features.hpp"

namespace bagcheck::lookup {
namespace {

/// Also where the call must be refused, as shrinking cuts the gradient along with the bags.
std::string upstream_misfit(const Lookup& lookup, const Validity& validity) {
  if (!lookup.grad_output) return "";
  if (bounds_of(lookup) && lookup.grad_output->shape() != output_shape(lookup)) {
    return fmt::format("grad_output has the shape {}, but the output has {}",
                       shape_text(lookup.grad_output->shape()), shape_text(output_shape(lookup)));
  }
  if (validity.has_results() && lookup.grad_output->dtype() != lookup.weight.dtype()) {
    return fmt::format("grad_output must have the table's dtype, {}",
                       name_of(lookup.weight.dtype()));
  }
  return "";
}

/// What PyTorch's CPU has no rule for, or "". The meaning is clear, so a result is still judged.
std::string_view missing_rule(const Case& test_case, const Lookup& lookup) {
  const Transform transform = test_case.transform;
  const bool sparse_gradient = lookup.sparse && lookup.weight_grad();
  if (takes_tangents(transform) && lookup.bagged()) {
    return "embedding_bag has only a first derivative, in reverse mode";
  }
  if (is_batched(transform)) {
    const bool one_table = vmap_over_of(test_case) == VmapOver::Input;
    if (lookup.max_norm && one_table) return "vmap cannot rescale a table that the samples share";
    if (sparse_gradient && (!one_table || transform == Transform::PerSampleGrad)) {
      return "vmap has no rule for a batch of sparse gradients";
    }
    if (sparse_gradient && lookup.bagged() && byte_size(lookup.weight.dtype()) == 2) {
      return "adding 16-bit sparse gradients is unimplemented";
    }
  }
  if (transform == Transform::Compile && sparse_gradient)
    return "the compiler cannot trace every sparse gradient";
  if (transform == Transform::GraphCapture && (lookup.max_norm || sparse_gradient))
    return "max_norm and a sparse gradient may have to wait for the device";
  if (transform == Transform::Jagged && !lookup.bagged() &&
      (test_case.gives("jagged_lengths") || lookup.max_norm || sparse_gradient)) {
    return "a jagged embedding has no rule for holes, max_norm or a sparse gradient";
  }
  return "";
}

std::string_view deployment_misfit(const Case& test_case, const Lookup& lookup,
                                   const Validity& validity) {
  bool has_gradient = false;
  bool overlaps = false;
  for_each_tensor(lookup, [&](const Tensor& tensor) {
    has_gradient = has_gradient || tensor.requires_grad();
    overlaps = overlaps || tensor.layout() == Layout::Broadcast;
  });
  if (test_case.call == kPreparedCall && (has_gradient || lookup.grad_output || lookup.max_norm))
    return "a prepared lookup has a constant table, and so no gradient and no max_norm";
  if (test_case.transform == Transform::GraphCapture && overlaps)
    return "graph_capture cannot refill a tensor whose elements overlap";
  const bool has_neighbour =
      chosen<ComputedIndices>(test_case, "computed_indices") != ComputedIndices::None ||
      chosen<Consumer>(test_case, "consumer") != Consumer::None;
  if (has_neighbour && !(validity.has_results() && is_floating(lookup.weight.dtype())))
    return "computed_indices and consumer need a valid lookup in a floating table";
  return "";
}

}  // namespace

std::string misfit_of(const Case& test_case, ValidityOf validity_of) {
  if (std::string misfit = transform_misfit(test_case); !misfit.empty()) return misfit;
  if (table_with_skipped_rows(test_case) != nullptr &&
      ((test_case.call != kFunctionCall && test_case.call != kPreparedCall) ||
       test_case.transform != Transform::None ||
       is_complex(table_with_skipped_rows(test_case)->dtype()))) {
    return "skipped_rows needs the function itself, without a transform, and a real table";
  }
  const Lookup lookup = samples_of(test_case).front();
  const Validity validity = validity_of(lookup);
  if (const Kernel* kernel = kernel_named(test_case.call)) {
    const std::string_view misfit = kernel_misfit(lookup, validity, *kernel);
    if (!misfit.empty()) return fmt::format("this is no call of {}: {}", kernel->call, misfit);
  }
  if (const auto misfit = deployment_misfit(test_case, lookup, validity); !misfit.empty())
    return std::string(misfit);
  const std::string misfit = upstream_misfit(lookup, validity);
  return is_batched(test_case.transform) && !misfit.empty() ? "in each sample, " + misfit : misfit;
}

Validity validity_of_call(const Case& test_case, ValidityOf validity_of) {
  const Samples samples = samples_of(test_case);
  Validity validity;
  for (const Lookup& sample : samples) {
    const Validity own = validity_of(sample);
    if (own.requirement > validity.requirement) validity = own;
  }
  if (test_case.transform == Transform::None || !validity.has_results()) return validity;
  const Lookup whole = from_case(test_case);
  const auto overlaps = [](const Tensor& tensor) { return tensor.layout() == Layout::Broadcast; };
  if (whole.max_norm && overlaps(whole.weight)) {
    return {Requirement::Open, Rule::None, "max_norm writes to a table whose elements overlap"};
  }
  if (test_case.transform == Transform::Jvp &&
      (overlaps(whole.weight) || (whole.sample_weights && overlaps(*whole.sample_weights)))) {
    return {Requirement::Open, Rule::None, "elements that overlap cannot have different tangents"};
  }
  const std::string_view reason = missing_rule(test_case, samples.front());
  return reason.empty() ? validity : Validity{Requirement::ComputeOrRefuse, Rule::None, reason};
}

void describe_call(const Case& test_case, Features& features) {
  const Samples samples = samples_of(test_case);
  describe(samples.front(), features);
  if (kernel_named(test_case.call) != nullptr) {
    features.set(feature::kBackward, samples.front().backward());
    features.set(feature::kAutograd, samples.front().autograd);
  }
  if (test_case.transform == Transform::None) return;
  // The samples differ only in flags and counts.
  for (const Lookup& sample : std::span(samples).subspan(1)) {
    Features own;
    describe(sample, own);
    for (const Feature each : all_features())
      features.set(each, std::max(features[each], own[each]));
  }
  const Lookup whole = from_case(test_case);
  for (const Feature layout : kLayoutFeatures) {
    if (const Tensor* tensor = tensor_of(whole, layout)) features.set(layout, tensor->layout());
  }
  for (const auto& [option, transform] : kTransformOptions) {
    if (transform != test_case.transform) continue;
    features.set(option,
                 *find_name(argument_of<EnumValue>(test_case, option->name)->name, option->values));
  }
  if (is_batched(test_case.transform)) {
    features.set(feature::kVmapOver, vmap_over_of(test_case));
    features.set(feature::kSamples, samples.size());
  }
  if (test_case.transform == Transform::Jagged) {
    features.set(feature::kHoles, components_of(test_case).has_holes());
  }
}

}  // namespace bagcheck::lookup
