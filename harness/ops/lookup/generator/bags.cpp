#include <algorithm>
#include <bit>

#include "generate/draw.hpp"
#include "ops/lookup/generator/valid_lookup.hpp"
#include "support/split_mix.hpp"

namespace bagcheck::lookup {
namespace {

/// Positions beside those of a row that is used very often.
constexpr std::int64_t kOtherUses = 4;

rc::Gen<std::int64_t> few(const Recipe& recipe, std::int64_t most) {
  return between(recipe.avoid_tiny_sizes ? 2 : 1, most);
}

std::int64_t divided_up(std::int64_t count, std::int64_t by) { return (count + by - 1) / by; }

/// How many positions the large axis asks for, or 0 if it leaves that open.
std::int64_t wanted_positions(const Recipe& recipe) {
  if (recipe.large_along(SizeAxis::RowUses)) return recipe.large_axis->size + kOtherUses;
  return recipe.large_along(SizeAxis::Indices) ? recipe.large_axis->size : 0;
}

rc::Gen<Shape> matrix_shape(const rc::Gen<std::int64_t>& bags,
                            const rc::Gen<std::int64_t>& length) {
  return rc::gen::apply([](std::int64_t outer, std::int64_t inner) { return Shape{outer, inner}; },
                        bags, length);
}

/// A shape of the input's rank with `count` elements, or a few more where a view needs the room.
rc::Gen<Shape> factored_shape(const Recipe& recipe, std::int64_t count) {
  const bool may_grow = recipe.large_along(SizeAxis::RowUses) ||
                        std::ranges::any_of(recipe.layouts, [](Layout layout) {
                          return layout == Layout::Gapped || layout == Layout::Transposed;
                        });
  return compose([count, may_grow, rank = recipe.input_rank](Draw& draw) {
    Shape shape;
    std::int64_t left = count;
    while (std::ssize(shape) + 1 < rank) {
      const std::int64_t factor = draw(between(2, 4));
      shape.push_back(left % factor == 0 || may_grow ? factor : 1);
      left = divided_up(left, shape.back());
    }
    shape.push_back(left);
    return shape;
  });
}

rc::Gen<Shape> small_input_shape(const Recipe& recipe) {
  return compose([&recipe](Draw& draw) {
    const auto size =
        recipe.input_rank == 1 ? between(recipe.avoid_tiny_sizes ? 4 : 1, 8) : few(recipe, 3);
    Shape shape;
    while (std::ssize(shape) < recipe.input_rank) shape.push_back(draw(size));
    if (recipe.size_class == SizeClass::NoIndices) {
      shape[draw(between(0, recipe.input_rank - 1))] = 0;
    }
    return shape;
  });
}

rc::Gen<Shape> embedding_input_shape(const Recipe& recipe) {
  if (const std::int64_t count = wanted_positions(recipe); count > 0) {
    // Rounding up to a whole shape must not pass the limit.
    const std::int64_t most = small_limit(SizeAxis::Indices) - 16;
    return rc::gen::apply(
        [](Shape shape, std::uint64_t seed) {
          SplitMix(seed).shuffle(shape);
          return shape;
        },
        factored_shape(recipe, recipe.limit == Size::Small ? std::min(count, most) : count),
        short_seed());
  }
  const auto& medium = recipe.medium;
  return medium ? factored_shape(recipe, medium->bags * medium->bag_length)
                : small_input_shape(recipe);
}

/// Of 2-D input: bags by bag length.
rc::Gen<Shape> fixed_length_shape(const Recipe& recipe) {
  if (recipe.size_class == SizeClass::NoBags) return matrix_shape(exactly(0), few(recipe, 4));
  if (const auto& medium = recipe.medium) {
    return rc::gen::just(Shape{medium->bags, medium->bag_length});
  }
  if (recipe.large_along(SizeAxis::Bags)) {
    return matrix_shape(exactly(recipe.large_axis->size), few(recipe, 3));
  }
  if (recipe.large_along(SizeAxis::BagLength)) {
    return matrix_shape(few(recipe, 2), exactly(recipe.large_axis->size));
  }
  const std::int64_t count = wanted_positions(recipe);
  if (count == 0) return matrix_shape(few(recipe, 4), few(recipe, 5));
  if (recipe.limit == Size::Small) return factored_shape(recipe, count);
  // Short bags keep sums exact in narrow dtypes.
  return rc::gen::map(factored_shape(recipe, count),
                      [](const Shape& shape) { return Shape(shape.rbegin(), shape.rend()); });
}

BagLayout bags_of_equal_length(const Shape& input_shape, std::int64_t length) {
  Bounds bounds(static_cast<std::size_t>(element_count(input_shape) / length) + 1);
  for (std::int64_t bag = 0; bag < std::ssize(bounds); ++bag) bounds[bag] = bag * length;
  return {input_shape, std::move(bounds), std::nullopt};
}

/// The input's shape is still to be set.
rc::Gen<BagLayout> bags_of_lengths(std::int64_t count, std::int64_t shortest,
                                   std::int64_t longest) {
  return rc::gen::map(short_seed(), [=](std::uint64_t seed) {
    const Fill steps{Pattern::Steps, static_cast<double>(shortest), static_cast<double>(longest),
                     seed};
    const std::vector<double> bounds = expand(steps, count + 1, DType::Int64);
    return BagLayout{{}, Bounds(bounds.begin(), bounds.end()), steps};
  });
}

/// A few long bags or many short ones, with exactly this many positions.
rc::Gen<BagLayout> bags_dividing(const Recipe& recipe, std::int64_t positions) {
  return compose([&recipe, positions](Draw& draw) {
    const bool narrow = byte_size(recipe.dtype) == 2;
    const bool few_bags = recipe.limit == Size::Small || (!narrow && draw(chance(0.4)));
    const std::int64_t shortest = few_bags ? divided_up(positions, draw(between(4, 5))) : 1;
    // Very many bags are another axis.
    const std::int64_t stretch = divided_up(positions, 8192);
    const std::int64_t longest =
        few_bags ? shortest : std::min(draw(between(2, 8)) * stretch, positions / 3);
    BagLayout bags = draw(bags_of_lengths(divided_up(positions, shortest), shortest, longest));
    bags.bounds.erase(std::ranges::lower_bound(bags.bounds, positions), bags.bounds.end());
    bags.bounds.push_back(positions);
    return bags;
  });
}

/// Before any bag is emptied or made long.
rc::Gen<BagLayout> plain_ragged_bags(const Recipe& recipe) {
  if (recipe.size_class == SizeClass::NoBags) return rc::gen::just(BagLayout{.bounds = {0}});
  if (const auto& medium = recipe.medium) {
    return with_chance(0.25, bags_of_lengths(medium->bags, medium->bag_length, medium->bag_length),
                       bags_of_lengths(medium->bags, 1, medium->bag_length));
  }
  if (recipe.large_along(SizeAxis::Bags)) return bags_of_lengths(recipe.large_axis->size, 1, 2);
  if (const std::int64_t count = wanted_positions(recipe); count > 0) {
    return bags_dividing(recipe, count);
  }
  const bool all_full = recipe.empty_bag == EmptyBag::None;
  const auto count = all_full ? few(recipe, 4) : between(3, 5);
  if (recipe.size_class == SizeClass::NoIndices) {
    return rc::gen::map(count, [](std::int64_t bags) {
      return BagLayout{.bounds = Bounds(static_cast<std::size_t>(bags) + 1)};
    });
  }
  return rc::gen::mapcat(
      count, [all_full](std::int64_t bags) { return bags_of_lengths(bags, 1, all_full ? 6 : 4); });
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

/// Hands the positions of `run` bags in a row to a neighbour.
void empty_bags(EmptyBag where, std::int64_t run, Draw& draw, Bounds& bounds) {
  const std::int64_t bags = std::ssize(bounds) - 1;
  const std::int64_t first = where == EmptyBag::First  ? 0
                             : where == EmptyBag::Last ? bags - run
                                                       : draw(between(1, bags - run - 1));
  std::fill_n(bounds.begin() + first, run + 1, bounds[where == EmptyBag::Last ? bags : first]);
}

/// One bag, and often a run of them, which trips kernels that cope with one.
void draw_empty_bags(EmptyBag where, Draw& draw, Bounds& bounds) {
  // Among many bags, mostly enough to leave a whole block of threads without work.
  static const auto run_length = with_chance(0.25, between(2, 40), between(64, 160));
  const std::int64_t bags = std::ssize(bounds) - 1;
  if (where == EmptyBag::None || bags < (where == EmptyBag::Middle ? 3 : 2)) return;
  empty_bags(where, 1, draw, bounds);
  if (bags >= 4 && draw(chance(bags < 16 ? 0.35 : 0.75))) {
    const std::int64_t run = std::min(bags / 2, draw(run_length));
    empty_bags(where, run, draw, bounds);
  }
}

void resize_longest(std::int64_t length, BagLayout& bags) {
  const std::int64_t bag = bags.longest();
  const std::int64_t growth = length - bags.length_of(bag);
  for (std::int64_t later = bag + 1; later <= bags.count(); ++later) bags.bounds[later] += growth;
}

rc::Gen<BagLayout> ragged_bags(const Recipe& recipe) {
  return compose([&recipe](Draw& draw) {
    BagLayout bags = draw(plain_ragged_bags(recipe));
    Bounds& bounds = bags.bounds;
    if ((recipe.large_axis || recipe.medium) && draw(chance(0.5))) {
      align_a_boundary(recipe.empty_bag, bounds);
    }
    draw_empty_bags(recipe.empty_bag, draw, bounds);
    if (recipe.layout(feature::kOffsetsLayout) == Layout::Broadcast) {
      std::fill(bounds.begin(), bounds.end() - 1, 0);
    }
    if (recipe.large_along(SizeAxis::BagLength)) {
      resize_longest(recipe.large_axis->size, bags);
    } else if (recipe.batch == BatchPattern::OneLongBag && recipe.limit != Size::Small) {
      resize_longest(bags.length_of(bags.longest()) + draw(between(257, 320)), bags);
    }
    bags.input_shape = {bags.positions()};
    return bags;
  });
}

}  // namespace

std::int64_t BagLayout::longest() const {
  std::int64_t found = 0;
  for (std::int64_t bag = 1; bag < count(); ++bag) {
    if (length_of(bag) > length_of(found)) found = bag;
  }
  return found;
}

rc::Gen<BagLayout> bag_layout(const Recipe& recipe) {
  const bool bagged = recipe.bagged();
  if (bagged && recipe.input_rank == 1) return ragged_bags(recipe);
  return rc::gen::map(
      bagged ? fixed_length_shape(recipe) : embedding_input_shape(recipe),
      [bagged](const Shape& shape) { return bags_of_equal_length(shape, bagged ? shape[1] : 1); });
}

}  // namespace bagcheck::lookup
