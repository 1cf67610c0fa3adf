#include "ops/lookup/generator/violations.hpp"

#include "generate/draw.hpp"
#include "ops/lookup/reshape.hpp"

namespace bagcheck::lookup {
namespace {

Tensor with_element(const Tensor& tensor, std::int64_t flat, std::int64_t value) {
  std::vector<double> values = tensor.values();
  values[flat] = static_cast<double>(value);
  // A broadcast view would overwrite the element with its neighbour.
  const bool shared = tensor.layout() == Layout::Broadcast;
  return (shared ? tensor.with_layout(Layout::Contiguous) : tensor).with_values(std::move(values));
}

Tensor with_new_axis(const Tensor& tensor, bool leading) {
  Shape shape = tensor.shape();
  shape.insert(leading ? shape.begin() : shape.end(), 1);
  return tensor.with_contents(shape, tensor.values());
}

/// How many rows a bad index is further out than the nearest bad one.
rc::Gen<std::int64_t> overshoot(const Lookup& lookup, Rule rule) {
  // An index that is valid again once it is cut to 32 bits.
  const std::int64_t wrapping =
      (std::int64_t{1} << 32) - (rule == Rule::NegativeIndex ? 1 : lookup.rows());
  return with_chance(lookup.input.dtype() == DType::Int64 ? 0.1 : 0, exactly(wrapping),
                     with_chance(0.8, exactly(0), between(1, lookup.rows() + 40)));
}

/// A shape that would broadcast, or that has as many elements, is the likeliest to slip through.
rc::Gen<Shape> other_shape_than(const Tensor& input) {
  Shape longer = input.shape();
  ++longer.back();
  return rc::gen::element(longer, Shape{1, 1, input.count()},
                          input.count() > 1 ? Shape{1} : longer);
}

rc::Gen<DType> other_dtype_than(DType dtype) {
  return dtype == DType::Float32 ? rc::gen::element(DType::Float64, DType::Float16)
                                 : rc::gen::just(DType::Float32);
}

void set_bad_index(Lookup& lookup, Rule rule, Draw& draw) {
  const std::int64_t last = lookup.input.count() - 1;
  const std::int64_t position = draw(with_chance(0.4, exactly(last), between(0, last)));
  const std::int64_t beyond = draw(overshoot(lookup, rule));
  lookup.input = with_element(lookup.input, position,
                              rule == Rule::NegativeIndex ? -1 - beyond : lookup.rows() + beyond);
  // A kernel that skips what adds nothing may skip its check too.
  if (auto& weights = lookup.sample_weights; weights && draw(chance(0.5))) {
    weights = with_element(*weights, position, 0);
  }
}

void set_bad_table_rank(Lookup& lookup, Draw& draw) {
  lookup.weight = draw(chance(0.5)) ? with_new_axis(lookup.weight, false)
                                    : lookup.weight.with_contents({lookup.rows()}, kPlainTable);
}

void set_bad_input_rank(Lookup& lookup, Draw& draw) {
  const bool scalar = draw(chance(0.5));
  const Shape shape = scalar ? Shape() : Shape{1, 1, lookup.input.count()};
  const auto reshape = [&](Tensor& tensor) {
    const auto first = tensor.values().begin();
    tensor = tensor.with_contents(shape, std::vector(first, first + element_count(shape)));
  };
  reshape(lookup.input);
  if (lookup.sample_weights) reshape(*lookup.sample_weights);
  if (!scalar) lookup.offsets.reset();
}

void set_bad_first_offset(Lookup& lookup) {
  std::vector<double> offsets = lookup.offsets->values();
  for (double& offset : offsets) offset = std::max(offset, 1.0);
  lookup.offsets = lookup.offsets->with_values(std::move(offsets));
}

void set_bad_last_offset(Lookup& lookup) {
  if (lookup.offsets->count() == 1) lookup = with_bags(lookup, {0, 0});
  lookup.offsets =
      with_element(*lookup.offsets, lookup.offsets->count() - 1, lookup.input.count() + 1);
}

void break_offsets(Lookup& lookup, Rule rule, Draw& draw) {
  lookup = *with_input_rank(lookup, 1);
  if (rule == Rule::FloatOffsets) lookup.offsets = lookup.offsets->with_dtype(DType::Float32);
  if (rule == Rule::InputRank) set_bad_input_rank(lookup, draw);
  if (rule == Rule::MissingOffsets) lookup.offsets.reset();
  if (rule == Rule::OffsetsRank) {
    lookup.offsets = with_new_axis(*lookup.offsets, draw(chance(0.5)));
  }
  if (rule == Rule::FirstOffsetNotZero) set_bad_first_offset(lookup);
  if (rule == Rule::LastOffsetTooLarge) set_bad_last_offset(lookup);
  if (rule == Rule::NoClosingOffset) {
    lookup = with_bags(lookup, {});
    lookup.offsets = lookup.offsets->taken(0, {});
    lookup.include_last_offset = true;
  }
  if (rule == Rule::OffsetsWith2DInput) {
    lookup.input = with_new_axis(lookup.input, true);
    if (auto& weights = lookup.sample_weights) weights = with_new_axis(*weights, true);
  }
}

void break_sample_weights(Lookup& lookup, Rule rule, Draw& draw) {
  Shape shape = lookup.input.shape();
  DType dtype = lookup.weight.dtype();
  if (rule == Rule::SampleWeightsShape) shape = draw(other_shape_than(lookup.input));
  if (rule == Rule::SampleWeightsDType) dtype = draw(other_dtype_than(dtype));
  if (rule != Rule::SampleWeightsMode) {
    lookup.mode = Mode::Sum;
  } else if (lookup.mode == Mode::Sum) {
    lookup.mode = Mode::Mean;
  }
  lookup.sample_weights = Tensor(dtype, shape, kPlainFactors);
}

Lookup break_rule(Lookup lookup, Rule rule, Draw& draw) {
  lookup.grad_output.reset();
  switch (rule) {
    case Rule::None:
      break;
    case Rule::IndexTooLarge:
    case Rule::NegativeIndex:
      set_bad_index(lookup, rule, draw);
      break;
    case Rule::PaddingTooLarge:
    case Rule::PaddingTooNegative:
      lookup.padding_idx = rule == Rule::PaddingTooLarge ? lookup.rows() : -lookup.rows() - 1;
      break;
    case Rule::TableRank:
      set_bad_table_rank(lookup, draw);
      break;
    case Rule::IntegerTable:
      lookup.sample_weights.reset();
      lookup = with_grads(lookup, false, false);
      lookup.weight = lookup.weight.with_contents(lookup.weight.shape(), kPlainTable)
                          .with_dtype(draw(rc::gen::element(DType::Int64, DType::Int32)));
      break;
    case Rule::FloatInput:
      lookup.input = lookup.input.with_dtype(DType::Float32);
      break;
    case Rule::UnknownMode:
      lookup.mode = Mode::Invalid;
      lookup.sample_weights.reset();
      break;
    case Rule::MaxWithSparse:
    case Rule::MaxWithScaling:
      lookup.mode = Mode::Max;
      lookup.sample_weights.reset();
      lookup.sparse = rule == Rule::MaxWithSparse;
      lookup.scale_grad_by_freq = rule == Rule::MaxWithScaling;
      break;
    case Rule::SampleWeightsShape:
    case Rule::SampleWeightsDType:
    case Rule::SampleWeightsMode:
      break_sample_weights(lookup, rule, draw);
      break;
    default:
      break_offsets(lookup, rule, draw);
  }
  return lookup;
}

}  // namespace

rc::Gen<Lookup> violating(const Lookup& valid, Rule rule) {
  return compose([valid, rule](Draw& draw) { return break_rule(valid, rule, draw); });
}

}  // namespace bagcheck::lookup
