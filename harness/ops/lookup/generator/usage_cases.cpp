#include <algorithm>

#include "generate/draw.hpp"
#include "generate/layouts.hpp"
#include "generate/values.hpp"
#include "ops/lookup/calls/batch.hpp"
#include "ops/lookup/calls/jagged.hpp"
#include "ops/lookup/calls/kernels.hpp"
#include "ops/lookup/generator/refill.hpp"
#include "ops/lookup/generator/usage.hpp"
#include "ops/lookup/generator/violations.hpp"
#include "ops/lookup/reshape.hpp"

namespace bagcheck::lookup {
namespace {

/// From the whole range of the dtype, which shows a detour through a narrower one.
Fill any_integers(DType dtype, std::uint64_t seed) {
  if (dtype == DType::Bool) return {Pattern::Integers, 0, 1, seed};
  if (dtype == DType::UInt8) return {Pattern::Integers, 0, 255, seed};
  const double half = std::ldexp(1, std::min(8 * static_cast<int>(byte_size(dtype)) - 1, 52));
  return {Pattern::Integers, -half, half - 1, seed};
}

Lookup with_table_of(DType dtype, Lookup lookup, Draw& draw) {
  lookup = with_dtype(std::move(lookup), dtype);
  if (!is_complex(dtype)) {
    lookup.weight =
        lookup.weight.with_contents(lookup.weight.shape(), any_integers(dtype, draw(short_seed())));
    return lookup;
  }
  for (Tensor* tensor : {&lookup.weight, tensor_of(lookup, feature::kGradOutputLayout)}) {
    if (tensor == nullptr) continue;
    Fill fill = tensor->origin().value_or(Fill{Pattern::Integers, -3, 3});
    fill.seed = draw(short_seed());
    *tensor = tensor->with_imaginary(expand(fill, tensor->count(), dtype));
  }
  return lookup;
}

Samples batch_around(const Lookup& first, VmapOver over, Rule rule, Draw& draw) {
  static const auto count = rc::gen::weightedElement<std::size_t>({{1, 1}, {6, 2}, {4, 3}, {1, 4}});
  Samples samples(draw(count), first);
  const bool by_index = rule == Rule::IndexTooLarge || rule == Rule::NegativeIndex;
  if (rule != Rule::None && !(by_index && over != VmapOver::Weight)) {
    std::ranges::fill(samples, draw(violating(first, rule)));
    return samples;
  }
  for (Lookup& sample : std::span(samples).subspan(1)) {
    sample = draw(with_new_contents(first));
    sample.offsets = first.offsets;
  }
  if (rule == Rule::None) return samples;
  // In one sample, whose bad index may be a good one of its neighbour's table.
  for (Lookup& sample : samples) sample.grad_output.reset();
  Lookup& broken = samples[draw(between(0, std::ssize(samples) - 1))];
  broken = draw(violating(broken, rule));
  return samples;
}

std::optional<Case> batched_case(const Usage& usage, const Lookup& lookup, Rule rule, Case model,
                                 Draw& draw) {
  set_vmap_over(model, *usage.vmap_over);
  std::optional<Case> test_case =
      with_samples(model, batch_around(lookup, *usage.vmap_over, rule, draw));
  if (!test_case || rule != Rule::None) return test_case;
  // Drawn again, so that the views involve the samples' dimension too.
  Lookup whole = from_case(*test_case);
  for (const Feature layout : kLayoutFeatures) {
    Tensor* tensor = tensor_of(whole, layout);
    if (tensor != nullptr && is_batched_tensor(layout, *usage.vmap_over)) {
      *tensor = draw(in_layout(*tensor, tensor_of(lookup, layout)->layout()));
    }
  }
  Case viewed = to_case(whole, *model.signature);
  viewed.transform = usage.transform;
  set_vmap_over(viewed, *usage.vmap_over);
  if (usage.transform == Transform::Vmap && draw(chance(0.3)))
    set_argument(viewed, "vmap_dim", EnumValue{name_of(VmapDim::Last)});
  return viewed;
}

std::optional<Case> jagged_case(const Lookup& lookup, bool holes, const Signature& signature,
                                Draw& draw) {
  if (!bounds_of(lookup)) return std::nullopt;
  Components components;
  const std::int64_t count = lookup.bagged() ? output_shape(lookup).front() : draw(between(1, 4));
  for (std::int64_t index = 0; index < count; ++index) {
    components.lengths.push_back(draw(between(0, 2 * lookup.input.count() / count)));
  }
  components.holes.resize(components.lengths.size() + 1);
  for (std::int64_t left = holes && lookup.rows() > 0 ? draw(between(1, 4)) : 0; left > 0; --left) {
    std::vector<double>& hole = components.holes[draw(between(0, count))];
    hole.push_back(static_cast<double>(draw(between(0, lookup.rows() - 1))));
  }
  std::optional<Case> test_case = as_jagged(lookup, std::move(components), signature);
  if (!test_case || lookup.input.layout() == Layout::Broadcast) return test_case;
  set_argument(*test_case, "input",
               draw(in_layout(*test_case->tensor("input"), lookup.input.layout())));
  if (const auto& weights = lookup.sample_weights) {
    set_argument(*test_case, "per_sample_weights",
                 draw(in_layout(*test_case->tensor("per_sample_weights"), weights->layout())));
  }
  return test_case;
}

void draw_tangents(const Lookup& lookup, Draw& draw, Case& test_case) {
  std::int64_t longest = 1;
  const Bounds bounds = bounds_of(lookup).value_or(Bounds());
  for (std::size_t bag = 1; bag < bounds.size(); ++bag)
    longest = std::max(longest, bounds[bag] - bounds[bag - 1]);
  for (const auto& [name, tangent_name] : kTangentNames) {
    const Tensor* moved = test_case.tensor(name);
    if (moved == nullptr || !moved->requires_grad()) continue;
    const auto precise = rc::gen::map(short_seed(), [moved](std::uint64_t seed) {
      return Tensor(moved->dtype(), moved->shape(), Fill{Pattern::Uniform, -2, 2, seed});
    });
    const auto whole = summable_tensor(moved->dtype(), moved->shape(), 2 * longest);
    set_argument(test_case, tangent_name, draw(in_any_layout(with_chance(0.25, precise, whole))));
  }
  if (test_case.transform == Transform::Jvp) set_argument(test_case, "grad_output", Argument());
}

}  // namespace

rc::Gen<std::optional<Case>> case_using(const Usage& usage, const Lookup& valid, Rule rule,
                                        const Signature& signature) {
  return compose([&usage, &valid, rule, &signature](Draw& draw) -> std::optional<Case> {
    Lookup lookup = valid;
    const Kernel* kernel = kernel_named(usage.call);
    if (kernel != nullptr && kernel->needs_one_index_dtype) {
      lookup.offsets = lookup.offsets->with_dtype(lookup.input.dtype());
    }
    Case model = to_case(lookup, signature);
    model.call = usage.call;
    model.transform = usage.transform;
    if (usage.vmap_over) return batched_case(usage, lookup, rule, std::move(model), draw);
    if (rule != Rule::None) lookup = draw(violating(lookup, rule));
    if (usage.dtype) lookup = with_table_of(*usage.dtype, std::move(lookup), draw);
    if (usage.holes) return jagged_case(lookup, *usage.holes, signature, draw);
    std::optional<Case> test_case = with_samples(model, {lookup});
    if (takes_tangents(usage.transform)) draw_tangents(lookup, draw, *test_case);
    return test_case;
  });
}

}  // namespace bagcheck::lookup
