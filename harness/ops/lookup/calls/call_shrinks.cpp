#include <algorithm>

#include "ops/lookup/calls/batch.hpp"
#include "ops/lookup/calls/calls.hpp"
#include "ops/lookup/calls/jagged.hpp"
#include "ops/lookup/calls/kernels.hpp"
#include "ops/lookup/edits.hpp"

namespace bagcheck::lookup {
namespace {

using MaybeCases = std::vector<std::optional<Case>>;

std::optional<Case> batched_over(VmapOver over, Case model, const Samples& samples) {
  set_vmap_over(model, over);
  return with_samples(model, samples);
}

Case under(Transform transform, Case test_case) {
  test_case.transform = transform;
  return test_case;
}

void add_smaller_batches(const Case& test_case, const Samples& samples, MaybeCases& cases) {
  if (test_case.transform == Transform::PerSampleGrad)
    cases.emplace_back(under(Transform::Vmap, test_case));
  for (std::int64_t dropped = 0; dropped < std::ssize(samples) && samples.size() > 1; ++dropped) {
    Samples fewer = samples;
    fewer.erase(fewer.begin() + dropped);
    cases.push_back(with_samples(test_case, fewer));
  }
  if (vmap_over_of(test_case) != VmapOver::Both) return;
  for (const VmapOver over : {VmapOver::Input, VmapOver::Weight}) {
    cases.push_back(batched_over(over, test_case, samples));
  }
}

void add_fewer_holes(const Case& test_case, const Lookup& lookup, MaybeCases& cases) {
  const Components components = components_of(test_case);
  const auto add = [&](Components simpler) {
    cases.push_back(as_jagged(lookup, std::move(simpler), *test_case.signature));
  };
  const std::int64_t holes = test_case.tensor("input")->count() - lookup.input.count();
  if (test_case.gives("jagged_lengths")) add({components.lengths, {}});
  for (std::size_t place = 0; place < components.holes.size(); ++place) {
    if (components.holes[place].empty() || (holes == 1 && place == 1)) continue;
    // After the first component, where dropping the other bags leaves it.
    add({components.lengths, {{}, {components.holes[place].front()}}});
  }
  if (!lookup.bagged() && components.lengths.size() > 1) add({{0}, components.holes});
  // The last component takes up the rest, and the size edits then cut it.
  for (std::size_t index = 0; !lookup.bagged() && index + 1 < components.lengths.size(); ++index) {
    if (components.lengths[index] == 0) continue;
    Components shorter = components;
    shorter.lengths[index] /= 2;
    add(std::move(shorter));
  }
}

/// Shrinking the samples does not reach these tensors' layouts and values.
void add_plainer_tensors(const Case& test_case, MaybeCases& cases) {
  const auto add = [&](std::size_t slot, Argument simpler) {
    if (simpler == test_case.arguments[slot]) return;
    cases.emplace_back(test_case)->arguments[slot] = std::move(simpler);
  };
  for (std::size_t slot = 0; slot < test_case.arguments.size(); ++slot) {
    const Tensor* tensor = test_case.tensor(slot);
    if (tensor == nullptr) continue;
    add(slot, tensor->with_layout(Layout::Contiguous));
    if (!test_case.parameter(slot).name.ends_with("_tangent")) continue;
    add(slot, {});
    add(slot, plain_like(*tensor, feature::kGradOutputLayout));
  }
}

}  // namespace

std::vector<Case> simpler_calls(const Case& test_case) {
  // A kernel stays, so that the finding names it.
  if (test_case.transform == Transform::None && test_case.call != kModuleCall) return {};
  const Samples samples = samples_of(test_case);
  MaybeCases cases;
  for (const Lookup& sample : samples) cases.emplace_back(to_case(sample, *test_case.signature));
  if (is_batched(test_case.transform)) add_smaller_batches(test_case, samples, cases);
  if (test_case.transform == Transform::Jagged) add_fewer_holes(test_case, samples.front(), cases);
  add_plainer_tensors(test_case, cases);
  std::vector<Case> simpler;
  for (std::optional<Case>& each : cases) {
    if (each) simpler.push_back(*std::move(each));
  }
  return simpler;
}

std::vector<Variation> neighbouring_calls(const Case& test_case) {
  if (!is_batched(test_case.transform)) return {};
  const bool per_sample = test_case.transform == Transform::PerSampleGrad;
  std::vector<Variation> variations = {
      {under(per_sample ? Transform::Vmap : Transform::PerSampleGrad, test_case)}};
  const Samples samples = samples_of(test_case);
  for (const VmapOver over : {VmapOver::Input, VmapOver::Weight, VmapOver::Both}) {
    if (over == vmap_over_of(test_case)) continue;
    if (auto other = batched_over(over, test_case, samples))
      variations.push_back({*std::move(other), feature::kVmapOver});
  }
  return variations;
}

}  // namespace bagcheck::lookup
