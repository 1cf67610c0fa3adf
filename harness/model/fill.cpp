#include "model/fill.hpp"

#include <utility>

#include "model/split_mix.hpp"

namespace bagcheck {

std::vector<double> expand(const Fill& fill, std::int64_t count, DType dtype) {
  std::vector<double> values(static_cast<std::size_t>(count));
  SplitMix random(fill.seed);
  const double span = fill.high - fill.low;
  double step = 0;
  const auto whole_number = [&] {
    return fill.low +
           static_cast<double>(static_cast<std::int64_t>(random.fraction() * (span + 1)));
  };
  const auto next = [&] {
    switch (fill.pattern) {
      case Pattern::Arange:
        if (step > span) step = 0;
        return fill.low + step++;
      case Pattern::Integers:
        return whole_number();
      case Pattern::Steps:
        return std::exchange(step, step + whole_number());
      case Pattern::Uniform:
        return fill.low + random.fraction() * span;
      case Pattern::Normal:
        break;
    }
    // Twelve uniform terms, as logarithms differ in the last bit between C libraries.
    double sum = -6;
    for (int term = 0; term < 12; ++term) sum += random.fraction();
    return sum * fill.high;
  };
  for (double& value : values) {
    value = rounded(next(), dtype);
    if (fill.density < 1 && !random.chance(fill.density)) value = 0;
  }
  return values;
}

}  // namespace bagcheck
