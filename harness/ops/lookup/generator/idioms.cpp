#include "ops/lookup/generator/idioms.hpp"

#include <algorithm>

#include "generate/draw.hpp"
#include "generate/sizes.hpp"

namespace bagcheck::lookup {
namespace {

rc::Gen<std::int64_t> model_width(Proportions proportions) {
  using rc::gen::element;
  static const auto usual = element<std::int64_t>(16, 32, 64, 64, 96, 128, 128, 192, 256, 384);
  static const auto narrow = element<std::int64_t>(16, 16, 32, 32, 64);
  static const auto wide = element<std::int64_t>(512, 640, 768, 1024, 1280, 1536, 1600, 2048);
  static const auto beside =
      rc::gen::weightedElement<std::int64_t>({{20, 0}, {1, -1}, {2, 1}, {1, 2}, {2, 4}, {1, 8}});
  const auto& width = proportions == Proportions::Wide       ? wide
                      : proportions == Proportions::Balanced ? usual
                                                             : narrow;
  return rc::gen::apply(std::plus<std::int64_t>(), width, beside);
}

/// Halves the bags or their length, mostly the larger, until there are at most so many indices.
void fit_indices(std::int64_t most, Draw& draw, MediumSizes& sizes) {
  while (sizes.bags * sizes.bag_length > most) {
    const bool bags = draw(between(1, sizes.bags + sizes.bag_length - 2)) < sizes.bags;
    (bags ? sizes.bags : sizes.bag_length) /= 2;
  }
}

rc::Gen<Proportions> any_proportions(const Recipe& recipe) {
  using enum Proportions;
  return rc::gen::weightedElement<Proportions>({{8, Balanced},
                                                {4, ManyIndices},
                                                {3, Wide},
                                                {recipe.bagged() ? 2 : 0, LongBags},
                                                {2, LargeTable}});
}

MediumSizes model_sizes(const Recipe& recipe, Proportions proportions, std::int64_t terms,
                        Draw& draw) {
  using enum Proportions;
  MediumSizes sizes{.rows = draw(mostly_round_size(4, 8)),
                    .columns = draw(model_width(proportions)),
                    .bags = draw(mostly_round_size(1, 8)),
                    .bag_length = draw(mostly_round_size(0, recipe.bagged() ? 8 : 1))};
  sizes.rows = std::min(sizes.rows, (1 << 13) / sizes.columns + 8);
  const std::int64_t most_rows = (1 << 16) / sizes.columns + 1;
  if (proportions == LongBags) {
    sizes.bags = draw(between(1, 3));
    sizes.bag_length = draw(mostly_round_size(10, 10)) + draw(between(0, 1));
  } else if (proportions == ManyIndices) {
    // Twice as many where the bags are ragged, as those are half as long on average.
    const std::int64_t indices = draw(mostly_round_size(10, 11)) + 1;
    sizes.bag_length = std::min<std::int64_t>(sizes.bag_length, 64);
    sizes.bags =
        (recipe.bagged() && recipe.input_rank == 1 ? 2 : 1) * indices / sizes.bag_length + 1;
    if (draw(chance(0.3))) sizes.rows = most_rows;
  } else if (proportions == LargeTable) {
    sizes.rows = most_rows;
    fit_indices(256, draw, sizes);
  } else {
    // Each index of `embedding` makes a row of the output, so few of them can be this large.
    if (proportions == Wide && !recipe.bagged() && draw(chance(0.15))) {
      return {sizes.rows, sizes.columns, draw(between(256, 260)), 1};
    }
    fit_indices(std::max<std::int64_t>(terms / sizes.columns, 2), draw, sizes);
  }
  return sizes;
}

rc::Gen<BatchPattern> batch_pattern(const Recipe& recipe) {
  using enum BatchPattern;
  const std::size_t padded = recipe.padding == Padding::None ? 0 : 5;
  return rc::gen::weightedElement<BatchPattern>({{8, Plain},
                                                 {3, HotRow},
                                                 {2, SortedBags},
                                                 {2, OneLongBag},
                                                 {padded, PaddedAtStart},
                                                 {padded, PaddedAtEnd}});
}

}  // namespace

ChoiceSet uncommon_choices(const ChoiceSpace& space) {
  const auto other_than = [&](Choice choice, auto... values) {
    return values_except(space, choice, values...);
  };
  // A table may lie in a flat buffer of parameters. The gradient of a sum is broadcast, and that of
  // a concatenation has gaps. A batch may be a slice of a larger buffer, as `tokens[:, 1:]` is.
  return other_than(Choice::WeightLayout, Layout::Contiguous, Layout::Offset) |
         other_than(Choice::GradOutputLayout, Layout::Contiguous, Layout::Broadcast,
                    Layout::Gapped) |
         other_than(Choice::InputLayout, Layout::Contiguous, Layout::Offset, Layout::Gapped,
                    Layout::Strided) |
         other_than(Choice::OffsetsLayout, Layout::Contiguous, Layout::Offset) |
         other_than(Choice::SampleWeightsLayout, Layout::Contiguous, Layout::Offset) |
         other_than(Choice::SizeClass, SizeClass::Medium) |
         other_than(Choice::DType, DType::Float32, DType::Float16, DType::BFloat16) |
         other_than(Choice::InputRank, 1, 2) | other_than(Choice::MaxNorm, false) |
         other_than(Choice::ScaleGradByFreq, false) |
         other_than(Choice::Autograd, Autograd::Once, Autograd::Off) |
         other_than(Choice::Padding, Padding::None, Padding::First);
}

rc::Gen<Recipe> as_in_a_model(Recipe recipe, std::int64_t terms,
                              std::optional<Proportions> proportions) {
  return compose([original = recipe, terms, proportions](Draw& draw) {
    Recipe recipe = original;
    recipe.offsets_dtype = recipe.index_dtype;
    recipe.include_last_offset &= recipe.input_rank == 1;
    recipe.skewed = draw(chance(0.3));
    recipe.masked_outputs = draw(chance(0.2));
    recipe.batch = draw(batch_pattern(recipe));
    if (recipe.limit == Size::Small) return recipe;
    const Proportions chosen = proportions ? *proportions : draw(any_proportions(recipe));
    recipe.medium = model_sizes(recipe, chosen, terms, draw);
    return recipe;
  });
}

}  // namespace bagcheck::lookup
