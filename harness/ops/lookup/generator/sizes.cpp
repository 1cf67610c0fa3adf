#include "ops/lookup/generator/sizes.hpp"

#include <algorithm>

#include "generate/draw.hpp"
#include "generate/sizes.hpp"

namespace bagcheck::lookup {
namespace {

using SizeGen = rc::Gen<std::int64_t>;

rc::Gen<MediumSizes> medium_sizes_of(const SizeGen& rows, const SizeGen& columns,
                                     const SizeGen& bags, const SizeGen& bag_length) {
  return rc::gen::apply([](auto... sizes) { return MediumSizes{sizes...}; }, rows, columns, bags,
                        bag_length);
}

}  // namespace

std::int64_t small_limit(SizeAxis axis) {
  switch (axis) {
    case SizeAxis::Columns:
      return 130;
    case SizeAxis::Rows:
      return 64;
    case SizeAxis::Bags:
      return 6;
    case SizeAxis::RowUses:
      return 280;
    default:
      return 300;
  }
}

std::vector<std::int64_t> threshold_sizes(SizeAxis axis, Size limit) {
  // Unused rows cost little; every other axis has terms to add.
  std::vector<std::int64_t> sizes = boundary_sizes(axis == SizeAxis::Rows ? 65'536 : 4096);
  if (axis == SizeAxis::Rows) sizes.insert(sizes.end(), {100'001, 131'073});
  if (limit == Size::Small) {
    std::erase_if(sizes, [&](auto size) { return size > small_limit(axis); });
  }
  return sizes;
}

rc::Gen<std::int64_t> size_beyond_thresholds(SizeAxis axis, Size limit) {
  if (limit == Size::Small) return between(small_limit(axis) / 4 + 2, small_limit(axis));
  if (axis == SizeAxis::Columns) return between(1025, 1200);
  return axis == SizeAxis::Rows ? between(65'540, 90'000) : between(4097, 4400);
}

rc::Gen<std::int64_t> large_size(SizeAxis axis, Size limit) {
  static const SizeGen usual = size_near_boundary(10);
  static const SizeGen rows = with_chance(0.3, size_near_boundary(16), usual);
  const SizeGen& size = axis == SizeAxis::Rows ? rows : usual;
  if (limit != Size::Small) return size;
  return compose([&size, most = small_limit(axis)](Draw& draw) {
    const std::int64_t drawn = draw(size);
    return drawn <= most ? drawn : std::min(draw(between(6, 24)), most);
  });
}

rc::Gen<MediumSizes> medium_sizes(Size limit) {
  const auto size = mostly_round_size;
  static const auto small = medium_sizes_of(size(4, 5), size(3, 3), between(4, 6), size(1, 2));
  // Columns, bags and bag length all at their largest would cost too much, and kernels tile two at
  // a time.
  static const auto full =
      rc::gen::oneOf(medium_sizes_of(size(4, 7), size(3, 4), size(4, 6), size(4, 6)),
                     medium_sizes_of(size(4, 7), size(5, 7), size(2, 3), size(4, 6)),
                     medium_sizes_of(size(4, 7), size(5, 7), size(4, 6), size(1, 2)));
  return limit == Size::Small ? small : full;
}

}  // namespace bagcheck::lookup
