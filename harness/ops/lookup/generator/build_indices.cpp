#include <algorithm>
#include <bit>

#include "ops/lookup/generator/build.hpp"

namespace bagcheck::lookup {
namespace {

/// With more positions than this, indices come from a fill and not from a few chosen rows.
constexpr std::int64_t kFewPositions = 40;
constexpr std::int64_t kNoPadding = -1;

std::int64_t pick_rows(const Recipe& recipe, const Skeleton& skeleton, SplitMix& random) {
  if (recipe.large_along(Axis::Rows)) return recipe.extent->size;
  if (recipe.proportions) return recipe.proportions->rows;
  if (skeleton.positions() > kFewPositions) {
    // Only rows of their own show which positions of a long bag count, and keep its sums exact.
    const bool needs_many = skeleton.length_of(skeleton.longest_bag()) > 16 &&
                            (recipe.mode == Mode::Max || byte_size(recipe.dtype) == 2);
    const bool many = needs_many || (!recipe.large_along(Axis::RowUses) && random.chance(0.5));
    const std::int64_t rows = many ? skeleton.positions() : random.between(8, 24);
    return recipe.limit == Size::Small ? std::min(rows, small_limit(Axis::Rows)) : rows;
  }
  const std::int64_t least = recipe.roomy                       ? 4
                             : recipe.padding == Padding::Inner ? 3
                             : recipe.padding == Padding::Last  ? 2
                                                                : 1;
  return random.between(least, 8);
}

std::int64_t pick_padding_row(Padding padding, std::int64_t rows, SplitMix& random) {
  switch (padding) {
    case Padding::None:
      return kNoPadding;
    case Padding::First:
      return 0;
    case Padding::Last:
      return rows - 1;
    case Padding::Inner:
      return random.chance(0.4) ? rows - 2 : random.between(1, rows - 2);
    case Padding::Negative:
      break;
  }
  return random.pick({std::int64_t{0}, rows - 1, random.between(0, rows - 1)});
}

struct IndexBuilder {
  const Recipe& recipe;
  const Skeleton& skeleton;
  SplitMix& random;
  std::int64_t rows;
  std::int64_t padding;
  std::vector<double> indices{};
  std::optional<Fill> origin{};

  std::int64_t top_row() const {
    return std::max<std::int64_t>(rows - (padding == rows - 1 ? 2 : 1), 0);
  }
  double& anywhere() { return indices[random.between(0, skeleton.positions() - 1)]; }

  /// A few rows, so that they repeat even in a large table.
  void draw_from_palette() {
    std::vector<std::int64_t> palette = {top_row()};
    if (padding != kNoPadding && random.chance(0.9)) palette.push_back(padding);
    if (rows > 8) palette.push_back(top_row() - random.between(1, 3));
    // The row that the top one becomes when its highest bit is lost.
    if (rows > 32) {
      palette.push_back(top_row() - static_cast<std::int64_t>(
                                        std::bit_floor(static_cast<std::uint64_t>(top_row()))));
    }
    for (auto more = random.between(2, 5); more > 0; --more) {
      palette.push_back(random.between(0, rows - 1));
    }
    indices.resize(static_cast<std::size_t>(skeleton.positions()));
    for (double& index : indices) index = static_cast<double>(random.pick(palette));
    if (recipe.large_along(Axis::Rows)) anywhere() = static_cast<double>(top_row());
    if (random.chance(0.1)) std::ranges::sort(indices);
  }

  /// The top row stands at the end of the longest bag alone, where a lost tail then shows.
  void draw_from_fill() {
    const bool ascending = rows >= skeleton.positions() && random.chance(0.5);
    origin = Fill{ascending ? Pattern::Arange : Pattern::Integers,
                  recipe.values == Values::Poisoned ? 2.0 : 0.0, static_cast<double>(top_row() - 1),
                  ascending ? 0 : random.next() >> 40};
    indices = expand(*origin, skeleton.positions(), DType::Int64);
    // One repeat; next to its twin, it leaves ascending indices sorted, and nearly a slice.
    const std::int64_t repeated = random.between(1, skeleton.positions() - 2);
    indices[repeated] = random.chance(0.5) ? indices[repeated - 1] : indices.front();
    if (random.chance(0.4)) draw_run();
    for (int use = 0; use < 3 && padding != kNoPadding; ++use) {
      anywhere() = static_cast<double>(padding);
    }
    const std::int64_t end = recipe.bagged() && recipe.large_along(Axis::BagLength)
                                 ? skeleton.bounds[skeleton.longest_bag() + 1]
                                 : skeleton.positions();
    indices[end - 1] = static_cast<double>(top_row());
  }

  /// A stretch of one index, often longer than a warp or a vector: padding, if there is any.
  void draw_run() {
    if (padding == kNoPadding && byte_size(recipe.dtype) == 2) return;
    const std::int64_t length =
        random.between(2, std::min<std::int64_t>(skeleton.positions() / 2, 160));
    const auto first = indices.begin() + random.between(0, skeleton.positions() - length - 1);
    const double index = padding == kNoPadding ? *first : static_cast<double>(padding);
    std::fill(first, first + length, index);
  }

  /// Exactly as many uses of one row as the extent says, the last position among them.
  void draw_hot_row() {
    const std::int64_t hot = random.between(0, rows - 2);
    const std::int64_t row = hot == padding ? hot + 1 : hot;
    indices.assign(static_cast<std::size_t>(skeleton.positions()), static_cast<double>(row));
    std::int64_t others = std::max<std::int64_t>(skeleton.positions() - recipe.extent->size, 0);
    for (std::int64_t position = 0; others > 0; --others) {
      const bool pads = padding != kNoPadding && others % 2 == 0;
      const std::int64_t other = pads ? padding : (row + random.between(1, rows - 1)) % rows;
      position = random.between(position, skeleton.positions() - 1 - others);
      indices[position++] = static_cast<double>(other);
    }
  }

  void pad_one_bag() {
    std::int64_t bag = random.between(0, skeleton.bags() - 1);
    const std::int64_t longest = skeleton.longest_bag();
    for (auto left = skeleton.bags(); left > 0; --left, bag = (bag + 1) % skeleton.bags()) {
      if (skeleton.length_of(bag) > 0 && bag != longest) break;
    }
    std::fill(indices.begin() + skeleton.bounds[bag], indices.begin() + skeleton.bounds[bag + 1],
              static_cast<double>(padding));
  }
};

}  // namespace

Selection build_indices(const Recipe& recipe, const Skeleton& skeleton, SplitMix& random) {
  const bool hot_row = recipe.large_along(Axis::RowUses);
  const std::int64_t rows =
      std::max<std::int64_t>(pick_rows(recipe, skeleton, random), hot_row ? 4 : 1);
  const std::int64_t padding = pick_padding_row(recipe.padding, rows, random);
  IndexBuilder builder{recipe, skeleton, random, rows, padding};
  if (hot_row) {
    builder.draw_hot_row();
  } else if (skeleton.positions() > kFewPositions) {
    builder.draw_from_fill();
  } else {
    builder.draw_from_palette();
  }
  if (recipe.padding_only_bag) builder.pad_one_bag();

  Selection selection{
      rows, std::nullopt,
      Tensor(recipe.index_dtype, skeleton.input_shape, std::move(builder.indices), builder.origin)};
  if (padding != kNoPadding) {
    selection.padding_idx = recipe.padding == Padding::Negative ? padding - rows : padding;
  }
  return selection;
}

}  // namespace bagcheck::lookup
