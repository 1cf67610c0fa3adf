#include "generate/sizes.hpp"

#include <algorithm>

#include "generate/draw.hpp"

namespace bagcheck {

std::vector<std::int64_t> boundary_sizes(std::int64_t surrounded) {
  std::vector<std::int64_t> sizes = {10, 11, 100, 101, 1000, 1001, 10'001};
  for (std::int64_t power = 8; power <= 65'536; power *= 2) {
    sizes.push_back(power + 1);
    if (power <= surrounded) sizes.insert(sizes.end(), {power - 1, power});
    if (power <= 1024) sizes.insert(sizes.end(), {3 * power, 3 * power + 1});
  }
  return sizes;
}

rc::Gen<std::int64_t> size_near_boundary(int top_exponent) {
  // The smaller of two, as boundaries thin out and costs grow towards the top.
  const auto exponent =
      rc::gen::apply([](std::int64_t one, std::int64_t other) { return std::min(one, other); },
                     between(3, top_exponent + 2), between(3, top_exponent));
  return rc::gen::mapcat(exponent, [](std::int64_t drawn) {
    const std::int64_t power = std::int64_t{1} << drawn;
    return rc::gen::weightedOneOf<std::int64_t>({{2, between(power - 1, power + 1)},
                                                 {1, between(3 * power - 1, 3 * power + 1)},
                                                 {3, between(power, 2 * power)}});
  });
}

rc::Gen<std::int64_t> mostly_round_size(int least_exponent, int most_exponent) {
  return rc::gen::mapcat(between(least_exponent, most_exponent), [](std::int64_t exponent) {
    const std::int64_t power = std::int64_t{1} << exponent;
    if (power == 1) return exactly(1);
    return with_chance(0.6, exactly(power), between(power + 1, 2 * power - 1));
  });
}

rc::Gen<std::int64_t> any_size(std::int64_t most) {
  static const auto size = with_chance(0.7, between(1, 8), size_near_boundary(10));
  return rc::gen::map(size, [most](std::int64_t drawn) { return std::min(drawn, most); });
}

}  // namespace bagcheck
