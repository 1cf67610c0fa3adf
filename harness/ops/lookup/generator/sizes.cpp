#include "ops/lookup/generator/sizes.hpp"

#include <algorithm>
#include <array>

namespace bagcheck::lookup {

std::int64_t small_limit(Axis axis) {
  switch (axis) {
    case Axis::Columns:
      return 130;
    case Axis::Rows:
      return 64;
    case Axis::Bags:
      return 6;
    case Axis::RowUses:
      return 280;
    default:
      return 300;
  }
}

std::vector<std::int64_t> threshold_sizes(Axis axis, Size limit) {
  std::vector<std::int64_t> sizes = {10, 11, 100, 101, 1000, 1001, 10'001};
  for (std::int64_t power = 8; power <= 65'536; power *= 2) {
    sizes.push_back(power + 1);
    // Unused rows cost little; every other axis has terms to add.
    if (power <= 4096 || axis == Axis::Rows) sizes.insert(sizes.end(), {power - 1, power});
    if (power <= 1024) sizes.insert(sizes.end(), {3 * power, 3 * power + 1});
  }
  if (axis == Axis::Rows) sizes.insert(sizes.end(), {100'001, 131'073});
  if (limit == Size::Small) {
    std::erase_if(sizes, [&](auto size) { return size > small_limit(axis); });
  }
  return sizes;
}

std::int64_t size_beyond_thresholds(Axis axis, Size limit, SplitMix& random) {
  if (limit == Size::Small) return random.between(small_limit(axis) / 4 + 2, small_limit(axis));
  switch (axis) {
    case Axis::Columns:
      return random.between(1025, 1200);
    case Axis::Rows:
      return random.between(65'540, 90'000);
    default:
      return random.between(4097, 4400);
  }
}

std::int64_t random_size(Axis axis, Size limit, SplitMix& random) {
  const int largest_power = axis == Axis::Rows && random.chance(0.3) ? 16 : 10;
  // The smaller of two draws, as thresholds thin out and costs grow towards the top.
  const std::int64_t power = std::int64_t{1} << std::min(random.between(3, largest_power + 2),
                                                         random.between(3, largest_power));
  const std::int64_t size = random.chance(0.5)
                                ? power * random.pick({1, 1, 3}) + random.between(-1, 1)
                                : random.between(power, 2 * power);
  if (limit != Size::Small || size <= small_limit(axis)) return size;
  return std::min(random.between(6, 24), small_limit(axis));
}

Proportions random_proportions(Size limit, SplitMix& random) {
  // Round more often than not, as special kernels are written for round sizes.
  const auto size = [&](int least_power, int most_power) {
    const std::int64_t power = std::int64_t{1} << random.between(least_power, most_power);
    return random.chance(0.6) ? power : random.between(power + 1, 2 * power - 1);
  };
  if (limit == Size::Small) return {size(4, 5), size(3, 3), random.between(4, 6), size(1, 2)};
  // All three at their largest would cost too much, and kernels tile two at a time.
  const std::int64_t spared = random.between(0, 2);
  return {.rows = size(4, 7),
          .columns = spared == 0 ? size(3, 4) : size(5, 7),
          .bags = spared == 1 ? size(2, 3) : size(4, 6),
          .bag_length = spared == 2 ? size(1, 2) : size(4, 6)};
}

}  // namespace bagcheck::lookup
