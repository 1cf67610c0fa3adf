#include "core/fill.hpp"

#include <utility>

#include "support/split_mix.hpp"

namespace bagcheck {

std::vector<double> expand(const Fill& fill, std::int64_t count, DType dtype) {
  std::vector<double> values(static_cast<std::size_t>(count));
  SplitMix random(fill.seed);
  const double low = fill.low;
  const double span = fill.high - low;
  const double density = fill.density;
  const bool whole = fill.pattern == Pattern::Arange || fill.pattern == Pattern::Integers;
  // Most tensors are of small whole numbers, which every dtype but bool holds.
  const bool exact =
      whole && dtype != DType::Bool && std::trunc(low) == low && low >= -255 && fill.high <= 255;
  const auto make = [&](auto next) {
    for (double& value : values) {
      value = exact ? next() : rounded(next(), dtype);
      if (density >= 1) continue;
      // A mask, as a branch would be mispredicted.
      const std::uint64_t kept = -static_cast<std::uint64_t>(random.chance(density));
      value = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & kept);
    }
    return std::move(values);
  };
  const auto whole_number = [&] {
    return low + static_cast<double>(static_cast<std::int64_t>(random.fraction() * (span + 1)));
  };
  double step = 0;
  switch (fill.pattern) {
    case Pattern::Arange:
      return make([&] {
        if (step > span) step = 0;
        return low + step++;
      });
    case Pattern::Integers:
      return make(whole_number);
    case Pattern::Steps:
      return make([&] { return std::exchange(step, step + whole_number()); });
    case Pattern::Uniform:
      return make([&] { return low + random.fraction() * span; });
    case Pattern::Skewed:
      return make([&] {
        const double root = random.fraction();
        return low + std::floor(root * root * root * (span + 1));
      });
    case Pattern::Normal:
      break;
  }
  return make([&] {
    // Twelve uniform terms, as logarithms differ in the last bit between C libraries.
    double sum = -6;
    for (int term = 0; term < 12; ++term) sum += random.fraction();
    return sum * fill.high;
  });
}

}  // namespace bagcheck
