#include <algorithm>
#include <bit>

#include "ops/lookup/generator/build.hpp"

namespace bagcheck::lookup {
namespace {

/// Positions beside those of a row that is used very often.
constexpr std::int64_t kOtherUses = 4;

std::int64_t few(const Recipe& recipe, std::int64_t most, SplitMix& random) {
  return random.between(recipe.roomy ? 2 : 1, most);
}

std::int64_t divided_up(std::int64_t count, std::int64_t by) { return (count + by - 1) / by; }

/// How many positions the extent asks for, or 0 if it leaves that open.
std::int64_t wanted_positions(const Recipe& recipe) {
  if (recipe.large_along(Axis::RowUses)) return recipe.extent->size + kOtherUses;
  return recipe.large_along(Axis::Indices) ? recipe.extent->size : 0;
}

/// A shape of the rank with `count` elements, or a few more where a view needs the room.
Shape factored(std::int64_t count, const Recipe& recipe, SplitMix& random) {
  const bool viewed = std::ranges::any_of(recipe.layouts, [](Layout layout) {
    return layout == Layout::Gapped || layout == Layout::Transposed;
  });
  Shape shape;
  while (std::ssize(shape) + 1 < recipe.input_rank) {
    std::int64_t factor = random.between(2, 4);
    if (count % factor != 0 && !viewed && !recipe.large_along(Axis::RowUses)) factor = 1;
    shape.push_back(factor);
    count = divided_up(count, factor);
  }
  shape.push_back(count);
  return shape;
}

Shape embedding_shape(const Recipe& recipe, SplitMix& random) {
  if (const std::int64_t count = wanted_positions(recipe); count > 0) {
    // Rounding up to a whole shape must not pass the limit.
    const std::int64_t most = small_limit(Axis::Indices) - 16;
    Shape shape =
        factored(recipe.limit == Size::Small ? std::min(count, most) : count, recipe, random);
    random.shuffle(shape);
    return shape;
  }
  if (const auto& medium = recipe.proportions) {
    return factored(medium->bags * medium->bag_length, recipe, random);
  }
  Shape shape;
  for (std::int64_t dim = 0; dim < recipe.input_rank; ++dim) {
    shape.push_back(recipe.input_rank == 1 ? random.between(recipe.roomy ? 4 : 1, 8)
                                           : few(recipe, 3, random));
  }
  if (recipe.bulk == Bulk::NoIndices) shape[random.between(0, recipe.input_rank - 1)] = 0;
  return shape;
}

Shape fixed_length_shape(const Recipe& recipe, SplitMix& random) {
  if (recipe.bulk == Bulk::NoBags) return {0, few(recipe, 4, random)};
  if (const auto& medium = recipe.proportions) return {medium->bags, medium->bag_length};
  if (recipe.large_along(Axis::Bags)) return {recipe.extent->size, few(recipe, 3, random)};
  if (recipe.large_along(Axis::BagLength)) return {few(recipe, 2, random), recipe.extent->size};
  if (const std::int64_t count = wanted_positions(recipe); count > 0) {
    Shape shape = factored(count, recipe, random);
    // Short bags keep sums exact in narrow dtypes.
    if (recipe.limit != Size::Small) std::ranges::reverse(shape);
    return shape;
  }
  return {few(recipe, 4, random), few(recipe, 5, random)};
}

void take_steps(Skeleton& skeleton, std::int64_t bags, std::int64_t shortest, std::int64_t longest,
                SplitMix& random) {
  skeleton.steps = Fill{Pattern::Steps, static_cast<double>(shortest), static_cast<double>(longest),
                        random.next() >> 40};
  const std::vector<double> bounds = expand(*skeleton.steps, bags + 1, DType::Int64);
  skeleton.bounds.assign(bounds.begin(), bounds.end());
}

void divide_positions(const Recipe& recipe, std::int64_t count, SplitMix& random,
                      Skeleton& skeleton) {
  const bool narrow = byte_size(recipe.dtype) == 2;
  const bool few_bags = recipe.limit == Size::Small || (!narrow && random.chance(0.4));
  const std::int64_t shortest = few_bags ? divided_up(count, random.between(4, 5)) : 1;
  // Very many bags are another axis.
  const std::int64_t stretch = divided_up(count, 8192);
  const std::int64_t longest =
      few_bags ? shortest : std::min(random.between(2, 8) * stretch, count / 3);
  take_steps(skeleton, divided_up(count, shortest), shortest, longest, random);
  skeleton.bounds.erase(std::ranges::lower_bound(skeleton.bounds, count), skeleton.bounds.end());
  skeleton.bounds.push_back(count);
}

/// Moves a boundary between bags onto the edge of a tile, and with it an empty bag if there may be
/// one.
void align_a_boundary(EmptyBag empty_bag, Bounds& bounds) {
  const auto edge =
      static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(bounds.back() * 3 / 4)));
  const auto boundary = std::ranges::lower_bound(bounds, edge);
  if (edge < 8 || bounds.end() - boundary < 2) return;
  *boundary = edge;
  if (empty_bag == EmptyBag::Middle && bounds.end() - boundary > 2) boundary[1] = edge;
}

/// Hands the positions of one bag to a neighbour.
void empty_one_bag(EmptyBag where, SplitMix& random, Bounds& bounds) {
  const std::int64_t bags = std::ssize(bounds) - 1;
  if (where == EmptyBag::First && bags > 1) bounds[1] = 0;
  if (where == EmptyBag::Last && bags > 1) bounds[bags - 1] = bounds[bags];
  if (where == EmptyBag::Middle && bags > 2) {
    const std::int64_t bag = random.between(1, bags - 2);
    bounds[bag + 1] = bounds[bag];
  }
}

/// Runs of empty bags trip kernels that cope with one.
void empty_some_bags(EmptyBag where, SplitMix& random, Bounds& bounds) {
  empty_one_bag(where, random, bounds);
  const std::int64_t bags = std::ssize(bounds) - 1;
  if (where == EmptyBag::None || bags < 4 || !random.chance(bags < 16 ? 0.35 : 0.75)) return;
  // Among many bags, mostly enough to leave a whole block of threads without work.
  const std::int64_t run =
      std::min(bags / 2, random.chance(0.25) ? random.between(2, 40) : random.between(64, 160));
  const std::int64_t first = where == EmptyBag::First  ? 0
                             : where == EmptyBag::Last ? bags - run
                                                       : random.between(1, bags - run - 1);
  std::fill_n(bounds.begin() + first, run + 1, bounds[where == EmptyBag::Last ? bags : first]);
}

Skeleton ragged_bags(const Recipe& recipe, SplitMix& random) {
  Skeleton skeleton;
  Bounds& bounds = skeleton.bounds;
  const std::int64_t bags =
      recipe.empty_bag == EmptyBag::None ? few(recipe, 4, random) : random.between(3, 5);
  if (recipe.bulk == Bulk::NoBags || recipe.bulk == Bulk::NoIndices) {
    bounds.assign(recipe.bulk == Bulk::NoBags ? 1 : static_cast<std::size_t>(bags) + 1, 0);
  } else if (const auto& medium = recipe.proportions) {
    const std::int64_t shortest = random.chance(0.25) ? medium->bag_length : 1;
    take_steps(skeleton, medium->bags, shortest, medium->bag_length, random);
  } else if (recipe.large_along(Axis::Bags)) {
    take_steps(skeleton, recipe.extent->size, 1, 2, random);
  } else if (const std::int64_t count = wanted_positions(recipe); count > 0) {
    divide_positions(recipe, count, random, skeleton);
  } else {
    take_steps(skeleton, bags, 1, recipe.empty_bag == EmptyBag::None ? 6 : 4, random);
  }
  if ((recipe.extent || recipe.proportions) && random.chance(0.5)) {
    align_a_boundary(recipe.empty_bag, bounds);
  }
  empty_some_bags(recipe.empty_bag, random, bounds);
  if (recipe.layout(Feature::OffsetsLayout) == Layout::Broadcast) {
    std::fill(bounds.begin(), bounds.end() - 1, 0);
  }
  if (recipe.large_along(Axis::BagLength)) {
    const std::int64_t bag = skeleton.longest_bag();
    const std::int64_t growth = recipe.extent->size - skeleton.length_of(bag);
    for (std::int64_t later = bag + 1; later < std::ssize(bounds); ++later) bounds[later] += growth;
  }
  skeleton.input_shape = {skeleton.positions()};
  return skeleton;
}

}  // namespace

std::int64_t Skeleton::longest_bag() const {
  std::int64_t longest = 0;
  for (std::int64_t bag = 1; bag < bags(); ++bag) {
    if (length_of(bag) > length_of(longest)) longest = bag;
  }
  return longest;
}

Skeleton build_bags(const Recipe& recipe, SplitMix& random) {
  if (recipe.bagged() && recipe.input_rank == 1) return ragged_bags(recipe, random);
  Skeleton skeleton;
  skeleton.input_shape =
      recipe.bagged() ? fixed_length_shape(recipe, random) : embedding_shape(recipe, random);
  const std::int64_t length = recipe.bagged() ? skeleton.input_shape[1] : 1;
  skeleton.bounds.resize(static_cast<std::size_t>(element_count(skeleton.input_shape) / length) +
                         1);
  for (std::int64_t bag = 0; bag < std::ssize(skeleton.bounds); ++bag) {
    skeleton.bounds[bag] = bag * length;
  }
  return skeleton;
}

}  // namespace bagcheck::lookup
