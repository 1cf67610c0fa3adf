#include "results/execution_table.hpp"

#include <algorithm>

namespace bagcheck {
namespace {

constexpr std::int64_t kAbsentDigit = 0xf;

}  // namespace

Cell cell_of(const Features& features) {
  Cell cell = 0;
  for (const Feature feature : kCellFeatures) {
    const std::int64_t most = feature == Feature::PaddingIdx ? 1 : kAbsentDigit - 1;
    const std::int64_t value = features[feature];
    cell = cell << 4 | static_cast<Cell>(value == kAbsent ? kAbsentDigit : std::min(value, most));
  }
  return cell;
}

std::optional<Features> features_of_cell(Cell cell) {
  Features features;
  for (auto feature = kCellFeatures.rbegin(); feature != kCellFeatures.rend();
       ++feature, cell >>= 4) {
    const auto digit = static_cast<std::int64_t>(cell & 0xf);
    if (digit == kAbsentDigit && *feature == Feature::Mode) continue;
    const Names values = spec_of(*feature).values;
    if (!values.empty() && digit >= std::ssize(values)) return std::nullopt;
    features.set(*feature, digit);
  }
  return features;
}

void PassExecution::absorb(const PassExecution& other) {
  std::ranges::transform(counts, other.counts, counts.begin(), std::plus());
  native.insert(other.native.begin(), other.native.end());
  fallback.insert(other.fallback.begin(), other.fallback.end());
}

}  // namespace bagcheck
