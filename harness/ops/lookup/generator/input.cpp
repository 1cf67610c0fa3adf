#include <algorithm>
#include <cmath>

#include "generate/draw.hpp"
#include "generate/indices.hpp"
#include "ops/lookup/generator/valid_lookup.hpp"
#include "support/split_mix.hpp"

namespace bagcheck::lookup {
namespace {

rc::Gen<std::int64_t> row_count_for_many_indices(const Recipe& recipe, const BagLayout& bags) {
  const auto row_per_position =
      exactly(recipe.limit == Size::Small ? std::min(bags.positions(), small_limit(SizeAxis::Rows))
                                          : bags.positions());
  // Only rows of their own show which positions of a long bag count, and keep its sums exact.
  const bool needed = bags.length_of(bags.longest()) > 16 &&
                      (recipe.mode == Mode::Max || byte_size(recipe.dtype) == 2);
  const double share = needed ? 1 : recipe.large_along(SizeAxis::RowUses) ? 0 : 0.5;
  return with_chance(share, row_per_position, between(8, 24));
}

rc::Gen<std::int64_t> row_count(const Recipe& recipe, const BagLayout& bags) {
  if (recipe.large_along(SizeAxis::Rows)) return exactly(recipe.large_axis->size);
  if (recipe.medium) return exactly(recipe.medium->rows);
  if (bags.positions() > kFewIndices) return row_count_for_many_indices(recipe, bags);
  const std::int64_t least = recipe.avoid_tiny_sizes            ? 4
                             : recipe.padding == Padding::Inner ? 3
                             : recipe.padding == Padding::Last  ? 2
                                                                : 1;
  return between(least, 8);
}

/// Counted from the start.
rc::Gen<std::int64_t> padding_row(Padding padding, std::int64_t rows) {
  if (padding == Padding::First) return exactly(0);
  if (padding == Padding::Last) return exactly(rows - 1);
  if (padding == Padding::Inner) return with_chance(0.4, exactly(rows - 2), between(1, rows - 2));
  return rc::gen::oneOf(exactly(0), exactly(rows - 1), between(0, rows - 1));
}

rc::Gen<Indices> index_pattern(const Recipe& recipe, const BagLayout& bags, const IndexSpec& spec) {
  if (recipe.large_along(SizeAxis::RowUses))
    return indices_with_hot_row(spec, recipe.large_axis->size);
  if (spec.count <= kFewIndices) {
    return indices_of_few_rows(
        spec, recipe.large_along(SizeAxis::Rows) ? TopRow::Certain : TopRow::Likely);
  }
  // A run of a row that is read makes a long sum, which a narrow dtype cannot hold.
  SpreadOptions options{.first_row = recipe.values == Values::Poisoned ? 2 : 0,
                        .runs = spec.padding || byte_size(recipe.dtype) != 2,
                        .skewed = recipe.skewed};
  if (recipe.bagged() && recipe.large_along(SizeAxis::BagLength)) {
    options.top_position = bags.bounds[bags.longest() + 1] - 1;
  }
  return spread_indices(spec, options);
}

/// Where there is one, a bag that is neither empty nor the longest.
rc::Gen<std::int64_t> bag_to_pad(const BagLayout& bags) {
  return rc::gen::map(between(0, bags.count() - 1), [&bags](std::int64_t bag) {
    const std::int64_t longest = bags.longest();
    for (auto left = bags.count(); left > 0; --left, bag = (bag + 1) % bags.count()) {
      if (bags.length_of(bag) > 0 && bag != longest) break;
    }
    return bag;
  });
}

void follow_batch_pattern(const Recipe& recipe, const BagLayout& bags, const IndexSpec& spec,
                          Draw& draw, std::span<double> indices) {
  using enum BatchPattern;
  if (recipe.batch == Plain || recipe.batch == OneLongBag || indices.empty()) return;
  SplitMix random(draw(short_seed()));
  const double hot = indices[indices.size() / 2];
  // For `embedding`, the whole input is one sequence.
  const Bounds bounds = recipe.bagged() ? bags.bounds : Bounds{0, bags.positions()};
  for (std::size_t bag = 0; bag + 1 < bounds.size(); ++bag) {
    const auto run = indices.subspan(bounds[bag], bounds[bag + 1] - bounds[bag]);
    if (run.empty()) continue;
    if (recipe.batch == SortedBags) {
      std::ranges::sort(run);
    } else if (recipe.batch == HotRow) {
      for (double& index : run.first(run.size() - 1)) index = random.chance(0.8) ? hot : index;
    } else {
      const double share = std::sqrt(random.fraction());
      const auto padded = static_cast<std::size_t>(share * static_cast<double>(run.size() - 1));
      std::ranges::fill(recipe.batch == PaddedAtStart ? run.first(padded) : run.last(padded),
                        static_cast<double>(*spec.padding));
    }
  }
}

}  // namespace

rc::Gen<IndexInput> index_input(const Recipe& recipe, const BagLayout& bags) {
  return compose([&recipe, &bags](Draw& draw) {
    IndexSpec spec{bags.positions(), draw(row_count(recipe, bags))};
    if (recipe.large_along(SizeAxis::RowUses)) spec.rows = std::max<std::int64_t>(spec.rows, 4);
    if (recipe.padding != Padding::None)
      spec.padding = draw(padding_row(recipe.padding, spec.rows));
    Indices indices = draw(index_pattern(recipe, bags, spec));
    follow_batch_pattern(recipe, bags, spec, draw, indices.values);
    if (recipe.padding_only_bag) {
      const std::int64_t bag = draw(bag_to_pad(bags));
      std::fill_n(indices.values.begin() + bags.bounds[bag], bags.length_of(bag),
                  static_cast<double>(*spec.padding));
    }
    return IndexInput{
        spec.rows, recipe.padding == Padding::Negative ? *spec.padding - spec.rows : spec.padding,
        Tensor(recipe.index_dtype, bags.input_shape, std::move(indices.values), indices.origin)};
  });
}

}  // namespace bagcheck::lookup
