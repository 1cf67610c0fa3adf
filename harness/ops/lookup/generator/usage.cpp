#include "ops/lookup/generator/usage.hpp"

#include <fmt/format.h>

#include "ops/lookup/calls/kernels.hpp"
#include "ops/lookup/calls/samples.hpp"

namespace bagcheck::lookup {
namespace {

/// Narrows a set of choices, one dimension at a time.
struct Narrowing {
  template <typename... Value>
  void only(Choice choice, Value... values) {
    allowed &= ~values_except(space, choice, values...);
  }
  template <typename... Value>
  void never(Choice choice, Value... values) {
    allowed &= ~values_of(space, choice, values...);
  }

  const ChoiceSpace& space;
  ChoiceSet allowed = space.everything();
};

void narrow_to_kernel(const Kernel& kernel, Narrowing& choices) {
  choices.only(Choice::MaxNorm, kernel.job == KernelJob::Renorm);
  if (kernel.sparse) choices.only(Choice::Sparse, *kernel.sparse);
  if (kernel.op == OpName::EmbeddingBag) {
    choices.only(Choice::InputRank, 1);
    choices.only(Choice::InputLayout, Layout::Contiguous, Layout::Offset);
    choices.only(Choice::OffsetsLayout, Layout::Contiguous, Layout::Offset);
  }
  if (kernel.job == KernelJob::Forward) return;
  choices.only(Choice::Autograd, Autograd::Once);
  choices.only(Choice::Grads, kernel.job == KernelJob::TableGradient ? Grads::Weight
                              : kernel.is_backward()                 ? Grads::SampleWeights
                                                                     : Grads::None);
}

void narrow_to_transform(const Usage& usage, OpName op, Narrowing& choices) {
  if (takes_tangents(usage.transform) || usage.transform == Transform::PerSampleGrad) {
    choices.only(Choice::Autograd, Autograd::Once);
    choices.never(Choice::Grads, Grads::None);
  }
  if (usage.transform == Transform::Jvp) {
    choices.never(Choice::WeightLayout, Layout::Broadcast);
    choices.never(Choice::SampleWeightsLayout, Layout::Broadcast);
    choices.only(Choice::GradOutputLayout, Layout::Contiguous);
  }
  if (usage.transform == Transform::Vmap && usage.vmap_over == VmapOver::Weight) {
    choices.only(Choice::Grads, Grads::None, Grads::Weight);
  }
  // With a custom operator each case takes a good part of a second, so they are few and plain.
  if (usage.transform == Transform::Opcheck) {
    choices.only(Choice::SizeClass, SizeClass::Small);
    choices.only(Choice::Autograd, Autograd::Once);
    choices.only(Choice::Values, Values::Integers);
    choices.only(Choice::ScaleGradByFreq, false);
    choices.only(Choice::Sparse, false);
  }
  if (usage.transform == Transform::GraphCapture) {
    choices.never(Choice::Autograd, Autograd::Twice);
    for (const Choice layout : {Choice::WeightLayout, Choice::InputLayout, Choice::OffsetsLayout,
                                Choice::SampleWeightsLayout, Choice::GradOutputLayout})
      choices.never(layout, Layout::Broadcast);
  }
  if (usage.transform == Transform::Jagged) {
    choices.only(Choice::InputRank, 1);
    choices.only(Choice::OffsetsLayout, Layout::Contiguous);
    if (op == OpName::EmbeddingBag) choices.never(Choice::SizeClass, SizeClass::NoBags);
  }
}

void narrow_to_dtype(DType dtype, Narrowing& choices) {
  choices.only(Choice::MaxNorm, false);
  choices.only(Choice::DType, is_complex(dtype) ? real_dtype(dtype) : DType::Float32);
  if (is_complex(dtype)) return;
  choices.only(Choice::Grads, Grads::None);
  choices.only(Choice::Values, Values::Integers);
}

}  // namespace

Features Usage::features(OpName op) const {
  Features known;
  known.set(feature::kOp, op);
  known.set(feature::kCall, *find_name(call, feature::kCall.values));
  known.set(feature::kTransform, transform);
  if (vmap_over) known.set(feature::kVmapOver, *vmap_over);
  if (holes) known.set(feature::kHoles, *holes);
  if (dtype) known.set(feature::kDType, *dtype);
  return known;
}

ChoiceSet Usage::choices_in(const ChoiceSpace& space, OpName op) const {
  Narrowing choices{space};
  if (const Kernel* kernel = kernel_named(call)) narrow_to_kernel(*kernel, choices);
  narrow_to_transform(*this, op, choices);
  if (dtype) narrow_to_dtype(*dtype, choices);
  return choices.allowed;
}

std::vector<Usage> usages_of(OpName op) {
  using enum Transform;
  // PyTorch's CPU refuses these for bags, so a few of them are enough.
  const int derivatives = op == OpName::Embedding ? 6 : 2;
  std::vector<Usage> usages = {
      {.name = "module", .weight = 4, .call = kModuleCall},
      {.name = "double_backward", .weight = derivatives, .transform = DoubleBackward},
      {.name = "jvp", .weight = derivatives, .transform = Jvp},
      {.name = "autocast", .weight = 3, .transform = Autocast},
      {.name = "opcheck", .weight = 1, .transform = Opcheck},
      {.name = "graph_capture", .weight = 3, .transform = GraphCapture},
      {.name = "jagged", .weight = 3, .transform = Jagged, .holes = false},
      {.name = "jagged with holes", .weight = 2, .transform = Jagged, .holes = true}};
  for (const Kernel& kernel : kernels()) {
    if (kernel.op == op)
      usages.push_back({.name = std::string(kernel.call), .weight = 5, .call = kernel.call});
  }
  for (const Transform transform : {Vmap, PerSampleGrad}) {
    for (const VmapOver over : {VmapOver::Input, VmapOver::Weight, VmapOver::Both}) {
      usages.push_back({.name = fmt::format("{} over {}", name_of(transform), name_of(over)),
                        .weight = over == VmapOver::Input || transform == Vmap ? 3 : 1,
                        .transform = transform,
                        .vmap_over = over});
    }
  }
  if (op == OpName::EmbeddingBag) return usages;
  for (auto dtype = static_cast<std::size_t>(DType::Int64); dtype < names_of<DType>().size();
       ++dtype) {
    usages.push_back({.name = fmt::format("{} table", names_of<DType>()[dtype]),
                      .dtype = static_cast<DType>(dtype)});
  }
  return usages;
}

}  // namespace bagcheck::lookup
