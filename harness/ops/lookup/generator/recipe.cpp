#include "ops/lookup/generator/recipe.hpp"

#include "generate/draw.hpp"
#include "generate/dtypes.hpp"
#include "generate/layouts.hpp"

namespace bagcheck::lookup {
namespace {

template <typename... Text>
constexpr auto names(Text... text) {
  return std::array<std::string_view, sizeof...(Text)>{text...};
}

constexpr auto kOffOn = names("false", "true");
constexpr auto kRanks = names("0", "1", "2", "3");
constexpr auto kGrads = names("none", "weight", "per_sample_weights", "both");
constexpr auto kSizeClasses =
    names("many_columns", "many_rows", "many_bags", "long_bag", "many_indices", "hot_row", "medium",
          "small", "no_indices", "no_bags", "no_columns");
constexpr auto kValues = names("integers", "negative", "precise", "tied", "poisoned", "nonfinite",
                               "signed_zeros", "extreme");
constexpr auto kEmptyBags = names("none", "first", "middle", "last");

std::vector<Dimension> all_dimensions() {
  constexpr bool kMain = true;
  const auto as_main = [](Dimension dimension) {
    dimension.main = true;
    return dimension;
  };
  return {{"mode", names_of<Mode>(), {5, 4, 3}, kMain},
          as_main(floating_dtype_dimension("dtype")),
          {"sparse", kOffOn, {7, 3}, kMain},
          {"scale_grad_by_freq", kOffOn, {2, 1}, kMain},
          {"padding_idx", names_of<Padding>(), {8, 2, 2, 2, 2}, kMain},
          {"per_sample_weights", kOffOn, {1, 1}, kMain},
          {"requires_grad", kGrads, {3, 8, 3, 9}, kMain},
          {"include_last_offset", kOffOn, {2, 1}, kMain},
          {"max_norm", kOffOn, {5, 1}, kMain},
          {"input_rank", kRanks, {1, 7, 3, 2}, kMain},
          as_main(index_dtype_dimension("index_dtype")),
          {"size", kSizeClasses, {14, 8, 7, 10, 7, 7, 20, 140, 3, 2, 2}, kMain},
          index_dtype_dimension("offsets_dtype"),
          {"norm_type", names_of<NormType>(), {3, 1, 1, 1}},
          {"autograd", names_of<Autograd>(), {26, 3, 1}},
          {"values", kValues, {12, 3, 6, 2, 3, 1, 1, 2}},
          {"empty_bag", kEmptyBags, {6, 1, 1, 1}},
          {"padding_only_bag", kOffOn, {3, 1}},
          layout_dimension("weight_layout"),
          layout_dimension("input_layout"),
          layout_dimension("offsets_layout"),
          layout_dimension("per_sample_weights_layout"),
          layout_dimension("grad_output_layout")};
}

Recipe recipe_of(const ChoiceSpace& space, const ChoiceSet& choices, OpName op) {
  const auto value = [&](Choice choice) {
    return space.value_in(choices, static_cast<std::size_t>(choice));
  };
  const auto on = [&](Choice choice) { return value(choice) != 0; };
  const auto index_dtype = [&](Choice choice) { return kIndexDTypes.at(value(choice)); };
  const auto layout = [&](Choice choice) { return static_cast<Layout>(value(choice)); };
  return {.op = op,
          .mode = static_cast<Mode>(value(Choice::Mode)),
          .dtype = static_cast<DType>(value(Choice::DType)),
          .index_dtype = index_dtype(Choice::IndexDType),
          .offsets_dtype = index_dtype(Choice::OffsetsDType),
          .input_rank = static_cast<std::int64_t>(value(Choice::InputRank)),
          .sparse = on(Choice::Sparse),
          .scale_grad_by_freq = on(Choice::ScaleGradByFreq),
          .sample_weights = on(Choice::SampleWeights),
          .include_last_offset = on(Choice::IncludeLastOffset),
          .max_norm = on(Choice::MaxNorm),
          .padding_only_bag = on(Choice::PaddingOnlyBag),
          .padding = static_cast<Padding>(value(Choice::Padding)),
          .grads = static_cast<Grads>(value(Choice::Grads)),
          .norm_type = static_cast<NormType>(value(Choice::NormType)),
          .autograd = static_cast<Autograd>(value(Choice::Autograd)),
          .values = static_cast<Values>(value(Choice::Values)),
          .empty_bag = static_cast<EmptyBag>(value(Choice::EmptyBag)),
          .size_class = static_cast<SizeClass>(value(Choice::SizeClass)),
          .layouts = {layout(Choice::WeightLayout), layout(Choice::InputLayout),
                      layout(Choice::OffsetsLayout), layout(Choice::SampleWeightsLayout),
                      layout(Choice::GradOutputLayout)}};
}

}  // namespace

ChoiceSpace shared_choice_space() {
  ChoiceSpace space(all_dimensions());
  const auto is = [&](Choice choice, auto... values) {
    return values_of(space, choice, values...);
  };
  const auto is_not = [&](Choice choice, auto... values) {
    return values_except(space, choice, values...);
  };
  const auto contiguous = [&](auto... choices) { return (is(choices, Layout::Contiguous) | ...); };
  const auto viewed = [&](Choice choice) { return is_not(choice, Layout::Contiguous); };

  // Both together have no backward in PyTorch; the sweep tests that on its own.
  space.require(is(Choice::Sparse, true), is(Choice::ScaleGradByFreq, false));
  space.require(
      is(Choice::Grads, Grads::SampleWeights, Grads::Both) | viewed(Choice::SampleWeightsLayout),
      is(Choice::SampleWeights, true));
  space.require(is_not(Choice::Autograd, Autograd::Once) | viewed(Choice::GradOutputLayout),
                is_not(Choice::Grads, Grads::None));
  space.require(viewed(Choice::GradOutputLayout), is_not(Choice::Autograd, Autograd::Off));
  space.require(is_not(Choice::NormType, NormType::Two), is(Choice::MaxNorm, true));
  space.require(is(Choice::MaxNorm, true), is_not(Choice::WeightLayout, Layout::Broadcast) |
                                               is_not(Choice::Values, Values::NonFinite));
  space.require(is(Choice::PaddingOnlyBag, true), is_not(Choice::Padding, Padding::None));
  space.require(is(Choice::InputLayout, Layout::Gapped, Layout::Transposed) |
                    is(Choice::SampleWeightsLayout, Layout::Gapped, Layout::Transposed),
                is(Choice::InputRank, 2, 3));

  const ChoiceSet no_indices = is(Choice::SizeClass, SizeClass::NoIndices, SizeClass::NoBags);
  space.require(no_indices, contiguous(Choice::InputLayout, Choice::SampleWeightsLayout) |
                                is(Choice::PaddingOnlyBag, false) |
                                is_not(Choice::Values, Values::NonFinite, Values::SignedZeros));
  space.require(is(Choice::SizeClass, SizeClass::NoColumns),
                contiguous(Choice::WeightLayout, Choice::GradOutputLayout) |
                    is(Choice::Values, Values::Integers));

  space.mark_costly(is_not(Choice::SizeClass, SizeClass::Small, SizeClass::NoColumns) &
                    ~no_indices);
  space.mark_masking(
      is(Choice::Grads, Grads::None, Grads::SampleWeights) | is(Choice::Autograd, Autograd::Off) |
      is(Choice::InputRank, 0) | no_indices | is(Choice::SizeClass, SizeClass::NoColumns) |
      is(Choice::Values, Values::NonFinite) | is(Choice::WeightLayout, Layout::Broadcast) |
      is(Choice::InputLayout, Layout::Broadcast) | is(Choice::OffsetsLayout, Layout::Broadcast));
  return space;
}

rc::Gen<Recipe> recipe_with(const ChoiceSpace& space, const ChoiceSet& choices, OpName op,
                            Size limit) {
  return compose([&space, choices, op, limit](Draw& draw) {
    Recipe recipe = recipe_of(space, choices, op);
    recipe.limit = limit;
    if (recipe.size_class <= SizeClass::RowUses) {
      const auto axis = static_cast<SizeAxis>(recipe.size_class);
      recipe.large_axis = {axis, draw(large_size(axis, limit))};
    }
    if (recipe.size_class == SizeClass::Medium) recipe.medium = draw(medium_sizes(limit));
    return recipe;
  });
}

}  // namespace bagcheck::lookup
