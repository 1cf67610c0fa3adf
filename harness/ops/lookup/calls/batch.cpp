#include "ops/lookup/calls/batch.hpp"

#include <algorithm>

namespace bagcheck::lookup {
namespace {

Tensor slice_of(const Tensor& tensor, std::int64_t sample) {
  const Shape shape(tensor.shape().begin() + 1, tensor.shape().end());
  const auto first = tensor.values().begin() + sample * element_count(shape);
  return Tensor(tensor.dtype(), shape, std::vector(first, first + element_count(shape)))
      .with_grad(tensor.requires_grad());
}

std::optional<Tensor> stacked(const Samples& samples, Feature layout) {
  const Tensor& first = *tensor_of(samples.front(), layout);
  std::vector<double> values;
  for (const Lookup& sample : samples) {
    const Tensor* own = tensor_of(sample, layout);
    if (own == nullptr || own->shape() != first.shape()) return std::nullopt;
    values.insert(values.end(), own->values().begin(), own->values().end());
  }
  Shape shape = first.shape();
  shape.insert(shape.begin(), std::ssize(samples));
  return Tensor(first.dtype(), shape, std::move(values)).with_grad(first.requires_grad());
}

std::int64_t sample_count(const Lookup& lookup, VmapOver over) {
  const Tensor& tensor = over == VmapOver::Weight ? lookup.weight : lookup.input;
  return tensor.rank() > 0 ? tensor.size(0) : 0;
}

}  // namespace

void set_vmap_over(Case& test_case, VmapOver over) {
  set_argument(test_case, "vmap_over", EnumValue{name_of(over)});
}

bool is_batched_tensor(Feature layout, VmapOver over) {
  if (layout == feature::kGradOutputLayout) return true;
  if (layout == feature::kWeightLayout) return over != VmapOver::Input;
  return layout != feature::kOffsetsLayout && over != VmapOver::Weight;
}

Samples unbatched(const Lookup& lookup, VmapOver over) {
  Samples samples(static_cast<std::size_t>(sample_count(lookup, over)), lookup);
  for (std::int64_t index = 0; Lookup& sample : samples) {
    for (const Feature layout : kLayoutFeatures) {
      Tensor* tensor = tensor_of(sample, layout);
      if (tensor != nullptr && is_batched_tensor(layout, over)) *tensor = slice_of(*tensor, index);
    }
    ++index;
  }
  return samples;
}

std::optional<Case> batched(const Samples& samples, const Case& model) {
  const VmapOver over = vmap_over_of(model);
  const Lookup old = from_case(model);
  Lookup lookup = samples.front();
  for (const Feature layout : kLayoutFeatures) {
    Tensor* tensor = tensor_of(lookup, layout);
    if (tensor == nullptr || !is_batched_tensor(layout, over)) continue;
    const std::optional<Tensor> whole = stacked(samples, layout);
    if (!whole) return std::nullopt;
    const Tensor* before = tensor_of(old, layout);
    *tensor = before == nullptr || before->layout() == Layout::Contiguous
                  ? *whole
                  : whole->with_view(restrided(before->shape(), before->view(), whole->shape()));
  }
  Case test_case = to_case(lookup, *model.signature);
  set_vmap_over(test_case, over);
  return test_case;
}

std::string_view batch_misfit(const Lookup& lookup, const Case& test_case) {
  const VmapOver over = vmap_over_of(test_case);
  const std::int64_t samples = sample_count(lookup, over);
  for (const Feature layout : kLayoutFeatures) {
    const Tensor* tensor = tensor_of(lookup, layout);
    if (tensor == nullptr || !is_batched_tensor(layout, over)) continue;
    if (samples == 0 || tensor->rank() == 0 || tensor->size(0) != samples) {
      return "what vmap_over names, and grad_output, need a first dimension of one size above 0";
    }
  }
  if (test_case.transform == Transform::Vmap && over == VmapOver::Weight &&
      lookup.sample_weights_grad()) {
    return "the gradient of per_sample_weights that several tables share is not modelled";
  }
  return "";
}

}  // namespace bagcheck::lookup
