#include <algorithm>
#include <bit>
#include <cmath>

#include "ops/cost.hpp"
#include "shrink/edits.hpp"
#include "shrink/resize.hpp"

namespace bagcheck {
namespace {

/// New bags get as many positions as the others have on average.
Case scaled(const Case& test_case, Extent extent, std::int64_t size) {
  const std::optional<Bounds> bounds = bag_bounds(test_case);
  if (size < extent.size) return cut_to(test_case, extent, run_of(0, size));
  if (!bounds || extent != Extent{Axis::Bags, std::ssize(*bounds) - 1} || extent.size == 0)
    return resized(test_case, extent, size);
  return with_even_bags(test_case, size, bounds->back() * size / extent.size);
}

/// Up to 4 times the size, or more in a small case.
std::int64_t any_size_near(const Case& test_case, Extent extent, SplitMix& random) {
  const double factor =
      std::clamp(4096 / static_cast<double>(cost_of(test_case).elements + 1), 4.0, 300.0);
  return std::llround(std::pow(factor * static_cast<double>(extent.size + 1), random.fraction()));
}

void randomize_values(Case& test_case, Fill fill) {
  for_each_tensor(test_case, [&](Tensor& tensor, std::size_t /*slot*/) {
    ++fill.seed;
    if (is_floating(tensor.dtype())) tensor = tensor.with_contents(tensor.shape(), fill);
  });
}

/// Each position gets a row of its own, as far as the tensor's layout lets it.
void spread_indices(Case& test_case, std::size_t slot) {
  const Extent rows = *pointed_extent(test_case, slot);
  const std::int64_t count = test_case.tensor(slot)->count();
  const std::int64_t size = std::max(rows.size, count);
  test_case = resized(test_case, rows, size);
  auto& indices = std::get<Tensor>(test_case.arguments[slot]);
  indices = indices.with_contents(indices.shape(), Fill{.low = static_cast<double>(size - count),
                                                        .high = static_cast<double>(size)});
}

void add_index_edits(const Case& model, SplitMix& random, Edits& edits) {
  for (std::size_t slot = 0; slot < model.arguments.size(); ++slot) {
    const std::optional<Extent> rows = pointed_extent(model, slot);
    if (!rows || rows->size == 0 || model.tensor(slot) == nullptr) continue;
    edits.emplace_back([=](Case& each) { spread_indices(each, slot); });
    const auto last = static_cast<double>(rows->size - 1);
    for (const Fill fill :
         {Fill{Pattern::Integers, 0, last, random.next() >> 40}, Fill{.low = last, .high = last}}) {
      edits.emplace_back([=](Case& each) {
        each.arguments[slot] = each.tensor(slot)->with_contents(each.tensor(slot)->shape(), fill);
      });
    }
  }
}

void add_bag_edits(const Bounds& bounds, SplitMix& random, Edits& edits) {
  const Extent bags{Axis::Bags, std::ssize(bounds) - 1};
  const std::int64_t positions = bounds.back();
  if (bags.size == 0) return;
  for (const std::int64_t count : {std::int64_t{1}, positions}) {
    edits.emplace_back([=](Case& each) { each = with_even_bags(each, count, positions); });
  }
  const auto add_bounds = [&](const Bounds& others) {
    edits.emplace_back([=](Case& each) {
      each = resized(each, bags, std::ssize(others) - 1);
      set_bag_bounds(each, others);
    });
  };
  // An empty bag first, last, and in the middle.
  for (const std::int64_t place : {std::int64_t{0}, bags.size, (bags.size + 1) / 2}) {
    Bounds more = bounds;
    more.insert(more.begin() + place, bounds[place]);
    add_bounds(more);
  }
  Bounds moved = bounds;
  const std::span inner(moved.begin() + 1, moved.end() - 1);
  for (std::int64_t& bound : inner) bound = random.between(0, positions);
  std::ranges::sort(moved);
  add_bounds(moved);
  // As many bags with a single position, which only the last one has.
  edits.emplace_back([=](Case& each) { each = with_even_bags(each, bags.size, 1); });
}

}  // namespace

Edits random_edits(const Case& test_case, SplitMix& random) {
  Edits edits;
  for (const Extent extent : extents_of(test_case)) {
    const std::int64_t any = any_size_near(test_case, extent, random);
    const auto aligned =
        static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(extent.size) + 1));
    for (const std::int64_t size :
         {extent.size - 1, extent.size + 1, 2 * extent.size, aligned, aligned / 2 * 3, any}) {
      if (size > 0) edits.emplace_back([=](Case& each) { each = scaled(each, extent, size); });
    }
  }
  add_index_edits(test_case, random, edits);
  if (const auto bounds = bag_bounds(test_case)) add_bag_edits(*bounds, random, edits);
  edits.emplace_back(make_values_plain);
  const std::uint64_t seed = random.next() >> 40;
  for (const Fill fill : {Fill{Pattern::Integers, -9, 9, seed}, Fill{Pattern::Normal, 0, 1, seed}})
    edits.emplace_back([=](Case& each) { randomize_values(each, fill); });
  return edits;
}

void make_room(Case& test_case) {
  for (const Axis axis : {Axis::Columns, Axis::Bags, Axis::Positions, Axis::Other, Axis::Rows}) {
    if (extent_along(test_case, axis) == Extent{axis, 1})
      test_case = scaled(test_case, {axis, 1}, 2);
  }
  for (std::size_t slot = 0; slot < test_case.arguments.size(); ++slot) {
    if (test_case.tensor(slot) != nullptr && pointed_extent(test_case, slot))
      spread_indices(test_case, slot);
  }
}

void scramble(Case& test_case, SplitMix& random) {
  for (const Axis axis : {Axis::Columns, Axis::Bags, Axis::Positions, Axis::Rows}) {
    const std::optional<Extent> extent = extent_along(test_case, axis);
    if (!extent || random.chance(0.4)) continue;
    const std::int64_t size =
        extent->size * random.between(1, 2) + (extent->size < 8 ? random.between(0, 6) : 0);
    test_case = scaled(test_case, *extent, size);
  }
  for_each_tensor(test_case, [&](Tensor& tensor, std::size_t slot) {
    const std::optional<Extent> rows = pointed_extent(test_case, slot);
    if (!rows || rows->size == 0) return;
    const Fill fill{Pattern::Integers, 0, static_cast<double>(rows->size - 1), random.next() >> 40};
    tensor = tensor.with_contents(tensor.shape(), fill);
  });
  randomize_values(
      test_case, {random.pick({Pattern::Integers, Pattern::Uniform}), -9, 9, random.next() >> 40});
}

Edits size_trades(const Case& test_case) {
  Edits edits;
  const std::vector<Extent> extents = extents_of(test_case);
  for (const Extent from : extents) {
    for (const Extent to : extents) {
      const bool with_columns = (from.axis == Axis::Columns) != (to.axis == Axis::Columns);
      if (!with_columns || from.size < 2) continue;
      edits.emplace_back(
          [=](Case& each) { each = scaled(scaled(each, from, 1), to, from.size * to.size); });
    }
  }
  return edits;
}

}  // namespace bagcheck
