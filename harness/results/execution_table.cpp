#include "results/execution_table.hpp"

#include <algorithm>

namespace bagcheck {
namespace {

constexpr std::int64_t kAbsentDigit = 0xf;

}  // namespace

const std::array<Feature, kCellDigits>& cell_features() {
  static const std::array<Feature, kCellDigits> features = {
      feature_named("op"),
      feature_named("mode"),
      feature_named("dtype"),
      feature_named("index_dtype"),
      feature_named("input_rank"),
      feature_named("sparse"),
      feature_named("scale_grad_by_freq"),
      feature_named("padding_idx"),
      feature_named("per_sample_weights"),
      feature_named("include_last_offset"),
      feature_named("max_norm"),
      feature_named("weight_grad"),
      feature_named("per_sample_weights_grad")};
  return features;
}

Cell cell_of(const Features& features) {
  Cell cell = 0;
  for (const Feature feature : cell_features()) {
    const std::int64_t most = feature->is_optional() ? 1 : kAbsentDigit - 1;
    const std::int64_t value = features[feature];
    cell = cell << 4 | static_cast<Cell>(value == kAbsent ? kAbsentDigit : std::min(value, most));
  }
  return cell;
}

std::optional<Features> features_of_cell(Cell cell) {
  Features features;
  for (auto feature = cell_features().rbegin(); feature != cell_features().rend();
       ++feature, cell >>= 4) {
    const auto digit = static_cast<std::int64_t>(cell & 0xf);
    if (digit == kAbsentDigit && *feature != feature::kOp) continue;
    const Names values = (*feature)->values;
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
