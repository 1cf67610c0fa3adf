#include <algorithm>
#include "generate/draw.hpp"
#include "ops/lookup/edits.hpp"

#include "ops/lookup/generator/violations.hpp"
#include "ops/lookup/shrinker/shrinker.hpp"

namespace bagcheck::lookup {
namespace {

/// One row, one column and one index, with no options.
Lookup plainest(OpName op) {
  Lookup lookup{.op = op,
                .input = Tensor(DType::Int64, {1}, std::vector{0.0}),
                .weight = Tensor(DType::Float32, {1, 1}, std::vector{1.0})};
  if (lookup.bagged()) lookup.offsets = lookup.input;
  return lookup;
}

Lookup smallest_with_options_of(const Lookup& model) {
  Lookup lookup = plainest(model.op);
  if (is_floating(model.weight.dtype())) lookup = with_dtype(lookup, model.weight.dtype());
  if (!is_floating(model.input.dtype())) {
    lookup.input = lookup.input.with_dtype(model.input.dtype());
  }
  lookup = with_last_offset(lookup, model.include_last_offset);
  lookup.weight = lookup.weight.with_grad(model.weight.requires_grad());
  lookup.mode = model.mode;
  lookup.threads = model.threads;
  lookup.max_norm = model.max_norm;
  if (model.padding_idx) lookup.padding_idx = 0;
  if (model.mode != Mode::Max) {
    lookup.sparse = model.sparse;
    lookup.scale_grad_by_freq = model.scale_grad_by_freq;
  }
  return lookup;
}

/// Starting afresh is the only way to shrink a lookup whose tensors do not fit each other.
void add_fresh_starts(Rule broken_rule, Edits& edits) {
  for (const bool keep_options : {false, true}) {
    // Some rules can be broken in several ways.
    for (std::uint64_t way = 0; way < (broken_rule == Rule::None ? 1 : 8); ++way) {
      edits.emplace_back([=](const Lookup& lookup) {
        Draw draw(way);
        return draw(violating(keep_options ? smallest_with_options_of(lookup) : plainest(lookup.op),
                              broken_rule));
      });
    }
  }
}

void add_switches(Edits& edits) {
  for (const std::int64_t threads : {1, 2, 3}) {
    edits.push_back(changing([=](Lookup& lookup) { lookup.threads = threads; }));
  }
  edits.push_back(changing([](Lookup& lookup) {
    lookup.max_norm.reset();
    lookup.norm_type = 2;
  }));
  // Rescaling may matter only because it leaves values that use every bit.
  edits.push_back(changing([](Lookup& lookup) {
    if (!lookup.max_norm) return;
    lookup.max_norm.reset();
    lookup.norm_type = 2;
    std::vector<double> values = plain_like(lookup.weight, feature::kWeightLayout).values();
    for (double& value : values) value += 0.1;
    lookup.weight = lookup.weight.with_values(std::move(values));
  }));
  edits.push_back(changing([](Lookup& lookup) { lookup.autograd = Autograd::Once; }));
  edits.push_back(changing([](Lookup& lookup) { lookup.scale_grad_by_freq = false; }));
  edits.push_back(changing([](Lookup& lookup) { lookup.sparse = false; }));
  edits.push_back(changing([](Lookup& lookup) { lookup.padding_idx.reset(); }));
  edits.emplace_back([](Lookup lookup) {
    lookup.sample_weights.reset();
    return with_grads(lookup, lookup.weight.requires_grad(), false);
  });
  for (const auto& grads : {std::pair(false, false), {true, false}, {false, true}}) {
    edits.emplace_back(
        [=](const Lookup& lookup) { return with_grads(lookup, grads.first, grads.second); });
  }
  for (const double norm_type : {2.0, 1.0}) {
    edits.push_back(changing([=](Lookup& lookup) { lookup.norm_type = norm_type; }));
  }
  for (const double limit : kPlainMaxNorms) {
    edits.push_back(changing([=](Lookup& lookup) {
      if (lookup.max_norm) lookup.max_norm = limit;
    }));
  }
}

void add_layout_edits(const Lookup& model, Edits& edits) {
  for (const Feature feature : kLayoutFeatures) {
    const Tensor* tensor = tensor_of(model, feature);
    if (tensor == nullptr) continue;
    for (int layout = 0; layout <= static_cast<int>(tensor->layout()); ++layout) {
      edits.push_back(changing([=](Lookup& lookup) {
        Tensor* own = tensor_of(lookup, feature);
        *own = own->with_layout(static_cast<Layout>(layout));
      }));
    }
  }
}

void add_dtype_edits(const Lookup& model, Edits& edits) {
  // Some kernels take the two only in one dtype.
  if (model.offsets && model.offsets->dtype() == DType::Int32 &&
      model.input.dtype() == DType::Int32) {
    edits.push_back(changing([](Lookup& lookup) {
      lookup.input = lookup.input.with_dtype(DType::Int64);
      lookup.offsets = lookup.offsets->with_dtype(DType::Int64);
    }));
  }
  edits.push_back(changing([](Lookup& lookup) {
    if (lookup.input.dtype() == DType::Int32) lookup.input = lookup.input.with_dtype(DType::Int64);
  }));
  edits.push_back(changing([](Lookup& lookup) {
    if (auto& offsets = lookup.offsets; offsets && offsets->dtype() == DType::Int32) {
      offsets = offsets->with_dtype(DType::Int64);
    }
  }));
  for (const DType dtype : {DType::Float32, DType::Float64, DType::Float16, DType::BFloat16,
                            DType::Int64, DType::Complex64}) {
    if (dtype >= model.weight.dtype()) break;
    if (dtype == DType::Int64 && is_complex(model.weight.dtype())) continue;
    edits.emplace_back([=](const Lookup& lookup) { return with_dtype(lookup, dtype); });
    edits.emplace_back(
        [=](const Lookup& lookup) { return with_plain_values(with_dtype(lookup, dtype)); });
  }
}

/// Of a lookup with offsets and no indices: every bag gets one.
Lookup with_filled_bags(Lookup lookup) {
  const Shape shape = {output_shape(lookup).front()};
  lookup.input = lookup.input.with_contents(shape, Fill{.high = 0});
  lookup.offsets =
      lookup.offsets->with_layout(Layout::Contiguous)
          .with_contents(lookup.offsets->shape(), Fill{.high = static_cast<double>(shape[0])});
  if (auto& weights = lookup.sample_weights) {
    weights = weights->with_contents(shape, plain_fill_for(feature::kPerSampleWeightsLayout));
  }
  return lookup;
}

/// Of a lookup with offsets and no indices: one more bag, which has one.
Lookup with_filled_last_bag(const Lookup& lookup) {
  const std::int64_t bags = output_shape(lookup).front();
  Bagging bagging;
  for (std::int64_t bag = 0; bag < bags; ++bag) bagging.close(bag);
  bagging.add(0, 0, 1);
  return rebagged(with_filled_bags(lookup), bagging);
}

Lookup with_bags_reversed(const Lookup& lookup) {
  Picks bags = run_of(0, output_shape(lookup).front());
  std::ranges::reverse(bags);
  return with_bags(lookup, bags);
}

void add_structure_edits(const Lookup& model, Edits& edits) {
  for (const std::int64_t rank : {1, 2}) {
    edits.emplace_back([=](const Lookup& lookup) { return with_input_rank(lookup, rank); });
  }
  edits.emplace_back([](const Lookup& lookup) { return with_last_offset(lookup, false); });
  if (model.columns() == 0) {
    edits.emplace_back([](Lookup lookup) {
      lookup.weight =
          lookup.weight.with_contents({lookup.rows(), 1}, plain_fill_for(feature::kWeightLayout));
      lookup.grad_output.reset();
      return lookup;
    });
  }
  if (!model.bagged() && model.input.count() == 0 && model.rows() > 0) {
    edits.emplace_back([](Lookup lookup) {
      const auto row =
          static_cast<double>(lookup.padding_row().value_or(0) == 0 ? lookup.rows() - 1 : 0);
      lookup.input = Tensor(lookup.input.dtype(), {1}, std::vector{row});
      lookup.grad_output.reset();
      return lookup;
    });
  }
  if (model.offsets) {
    for (const EmptyBag place :
         {EmptyBag::None, EmptyBag::First, EmptyBag::Last, EmptyBag::Middle}) {
      edits.emplace_back([=](const Lookup& lookup) { return with_empty_bag(lookup, place); });
    }
    edits.emplace_back(model.input.count() == 0 ? Edit(with_filled_bags)
                                                : Edit(with_a_bag_per_index));
    if (model.input.count() == 0 && output_shape(model).front() > 0) {
      edits.emplace_back(with_filled_last_bag);
      edits.emplace_back(
          [](const Lookup& lookup) { return with_bags_reversed(with_filled_last_bag(lookup)); });
    }
    edits.emplace_back(with_bags_reversed);
  }
  if (!model.padding_idx) return;
  for (const Padding padding : {Padding::First, Padding::Last, Padding::Inner}) {
    edits.emplace_back([=](const Lookup& lookup) { return with_padding(lookup, padding); });
  }
}

}  // namespace

void add_option_edits(const Lookup& lookup, Rule broken_rule, Edits& edits) {
  add_fresh_starts(broken_rule, edits);
  edits.emplace_back(with_plain_values);
  add_switches(edits);
  add_layout_edits(lookup, edits);
  if (bounds_of(lookup)) add_structure_edits(lookup, edits);
  add_dtype_edits(lookup, edits);
  for (const Mode mode : {Mode::Sum, Mode::Mean}) {
    if (mode < lookup.mode) edits.push_back(changing([=](Lookup& edited) { edited.mode = mode; }));
  }
}

}  // namespace bagcheck::lookup
