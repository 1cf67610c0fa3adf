#include "ops/lookup/generator/recipe.hpp"

namespace bagcheck::lookup {
namespace {

template <typename... Text>
constexpr auto names(Text... text) {
  return std::array<std::string_view, sizeof...(Text)>{text...};
}

constexpr auto kOffOn = names("false", "true");
constexpr auto kRanks = names("0", "1", "2", "3");
constexpr auto kIndexDTypes = names("int64", "int32");
constexpr auto kGrads = names("none", "weight", "per_sample_weights", "both");
constexpr auto kBulks = names("many_columns", "many_rows", "many_bags", "long_bag", "many_indices",
                              "hot_row", "medium", "small", "no_indices", "no_bags", "no_columns");
constexpr auto kValues = names("integers", "negative", "precise", "tied", "poisoned", "nonfinite",
                               "signed_zeros", "extreme");
constexpr auto kEmptyBags = names("none", "first", "middle", "last");

std::vector<Dimension> all_dimensions() {
  constexpr bool kMain = true;
  const auto layout = [](std::string_view name) {
    return Dimension{name, names_of<Layout>(), {24, 2, 2, 2, 2, 1}};
  };
  return {{"mode", names_of<Mode>(), {5, 4, 3}, kMain},
          {"dtype", names_of<DType>(), {4, 2, 2, 2}, kMain},
          {"sparse", kOffOn, {7, 3}, kMain},
          {"scale_grad_by_freq", kOffOn, {2, 1}, kMain},
          {"padding_idx", names_of<Padding>(), {8, 2, 2, 2, 2}, kMain},
          {"per_sample_weights", kOffOn, {1, 1}, kMain},
          {"requires_grad", kGrads, {3, 8, 3, 9}, kMain},
          {"include_last_offset", kOffOn, {2, 1}, kMain},
          {"max_norm", kOffOn, {5, 1}, kMain},
          {"input_rank", kRanks, {1, 7, 3, 2}, kMain},
          {"index_dtype", kIndexDTypes, {2, 1}, kMain},
          {"size", kBulks, {14, 8, 7, 10, 7, 7, 20, 140, 3, 2, 2}, kMain},
          {"offsets_dtype", kIndexDTypes, {2, 1}},
          {"norm_type", names_of<NormType>(), {3, 1, 1, 1}},
          {"autograd", names_of<Autograd>(), {26, 3, 1}},
          {"values", kValues, {12, 3, 6, 2, 3, 1, 1, 2}},
          {"empty_bag", kEmptyBags, {6, 1, 1, 1}},
          {"padding_only_bag", kOffOn, {3, 1}},
          layout("weight_layout"),
          layout("input_layout"),
          layout("offsets_layout"),
          layout("per_sample_weights_layout"),
          layout("grad_output_layout")};
}

}  // namespace

ChoiceSpace shared_choice_space() {
  ChoiceSpace space(all_dimensions());
  const auto is = [&](Knob knob, auto... values) { return values_of(space, knob, values...); };
  const auto is_not = [&](Knob knob, auto... values) {
    return values_except(space, knob, values...);
  };
  const auto contiguous = [&](auto... knobs) { return (is(knobs, Layout::Contiguous) | ...); };
  const auto viewed = [&](Knob knob) { return is_not(knob, Layout::Contiguous); };

  // Both together have no backward in PyTorch; the sweep tests that on its own.
  space.require(is(Knob::Sparse, true), is(Knob::ScaleGradByFreq, false));
  space.require(
      is(Knob::Grads, Grads::SampleWeights, Grads::Both) | viewed(Knob::SampleWeightsLayout),
      is(Knob::SampleWeights, true));
  space.require(is_not(Knob::Autograd, Autograd::Once) | viewed(Knob::GradOutputLayout),
                is_not(Knob::Grads, Grads::None));
  space.require(viewed(Knob::GradOutputLayout), is_not(Knob::Autograd, Autograd::Off));
  space.require(is_not(Knob::NormType, NormType::Two), is(Knob::MaxNorm, true));
  space.require(is(Knob::MaxNorm, true), is_not(Knob::WeightLayout, Layout::Broadcast) |
                                             is_not(Knob::Values, Values::NonFinite));
  space.require(is(Knob::PaddingOnlyBag, true), is_not(Knob::Padding, Padding::None));
  space.require(is(Knob::InputLayout, Layout::Gapped, Layout::Transposed) |
                    is(Knob::SampleWeightsLayout, Layout::Gapped, Layout::Transposed),
                is(Knob::InputRank, 2, 3));

  const ChoiceSet no_indices = is(Knob::Bulk, Bulk::NoIndices, Bulk::NoBags);
  space.require(no_indices, contiguous(Knob::InputLayout, Knob::SampleWeightsLayout) |
                                is(Knob::PaddingOnlyBag, false) |
                                is_not(Knob::Values, Values::NonFinite, Values::SignedZeros));
  space.require(
      is(Knob::Bulk, Bulk::NoColumns),
      contiguous(Knob::WeightLayout, Knob::GradOutputLayout) | is(Knob::Values, Values::Integers));

  space.mark_costly(is_not(Knob::Bulk, Bulk::Small, Bulk::NoColumns) & ~no_indices);
  space.mark_blunt(
      is(Knob::Grads, Grads::None, Grads::SampleWeights) | is(Knob::Autograd, Autograd::Off) |
      is(Knob::InputRank, 0) | no_indices | is(Knob::Bulk, Bulk::NoColumns) |
      is(Knob::Values, Values::NonFinite) | is(Knob::WeightLayout, Layout::Broadcast) |
      is(Knob::InputLayout, Layout::Broadcast) | is(Knob::OffsetsLayout, Layout::Broadcast));
  return space;
}

Recipe recipe_of(const ChoiceSpace& space, const ChoiceSet& choices, OpName op) {
  const auto value = [&](Knob knob) {
    return space.value_in(choices, static_cast<std::size_t>(knob));
  };
  const auto on = [&](Knob knob) { return value(knob) != 0; };
  const auto index_dtype = [&](Knob knob) { return on(knob) ? DType::Int32 : DType::Int64; };
  const auto layout = [&](Knob knob) { return static_cast<Layout>(value(knob)); };
  return {.op = op,
          .mode = static_cast<Mode>(value(Knob::Mode)),
          .dtype = static_cast<DType>(value(Knob::DType)),
          .index_dtype = index_dtype(Knob::IndexDType),
          .offsets_dtype = index_dtype(Knob::OffsetsDType),
          .input_rank = static_cast<std::int64_t>(value(Knob::InputRank)),
          .sparse = on(Knob::Sparse),
          .scale_grad_by_freq = on(Knob::ScaleGradByFreq),
          .sample_weights = on(Knob::SampleWeights),
          .include_last_offset = on(Knob::IncludeLastOffset),
          .max_norm = on(Knob::MaxNorm),
          .padding_only_bag = on(Knob::PaddingOnlyBag),
          .padding = static_cast<Padding>(value(Knob::Padding)),
          .grads = static_cast<Grads>(value(Knob::Grads)),
          .norm_type = static_cast<NormType>(value(Knob::NormType)),
          .autograd = static_cast<Autograd>(value(Knob::Autograd)),
          .values = static_cast<Values>(value(Knob::Values)),
          .empty_bag = static_cast<EmptyBag>(value(Knob::EmptyBag)),
          .bulk = static_cast<Bulk>(value(Knob::Bulk)),
          .layouts = {layout(Knob::WeightLayout), layout(Knob::InputLayout),
                      layout(Knob::OffsetsLayout), layout(Knob::SampleWeightsLayout),
                      layout(Knob::GradOutputLayout)}};
}

}  // namespace bagcheck::lookup
