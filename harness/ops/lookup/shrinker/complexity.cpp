#include "ops/lookup/shrinker/complexity.hpp"

#include <algorithm>

#include "ops/case_features.hpp"
#include "ops/lookup/edits.hpp"
#include "ops/lookup/features.hpp"

namespace bagcheck::lookup {
namespace {

std::int64_t option_weight(Feature feature, std::int64_t value) {
  // These have measures of their own, or follow from the sizes and values, which do.
  constexpr std::array<Feature, 6> kUnweighted = {
      feature::kPaddingUsed,   feature::kPaddingOnlyBag, feature::kTiedMax,
      feature::kEmptyFirstBag, feature::kEmptyMiddleBag, feature::kEmptyLastBag};
  if (value == kAbsent || std::ranges::count(kUnweighted, feature) > 0) return 0;
  if (feature == feature::kInputRank) return value == 0 ? 1 : value == 1 ? 0 : value;
  if (feature->is_count()) return value == 0 ? 1 : 0;
  return std::abs(value - feature->plain);
}

std::int64_t empty_bag_weight(const Features& features) {
  if (features.has(feature::kEmptyFirstBag)) return features.has(feature::kEmptyLastBag) ? 3 : 1;
  if (features.has(feature::kEmptyLastBag)) return 2;
  return features.has(feature::kEmptyMiddleBag) ? 4 : 0;
}

std::int64_t value_weight(double value, double plain) {
  if (identical(value, plain)) return 0;
  if (!std::isfinite(value)) return std::isnan(value) ? 66 : value < 0 ? 65 : 64;
  return 1 + (std::abs(value) == 1 ? 0 : 1) + (std::signbit(value) ? 4 : 0) +
         (std::trunc(value) == value ? 0 : 8) + (is_wide(value) ? 16 : 0);
}

std::int64_t tensor_weight(const Tensor& tensor, Feature layout) {
  // Not worth reading, as any change to it gives a tensor of another size or with plain values.
  if (tensor.file()) return tensor.count() * value_weight(NAN, 0);
  const Tensor plain = plain_like(tensor, layout);
  std::int64_t weight = 1;
  for (std::size_t flat = 0; flat < tensor.values().size(); ++flat) {
    weight += value_weight(tensor.values()[flat], plain.values()[flat]);
  }
  for (const double part : tensor.imaginary()) weight += value_weight(part, 0);
  return weight;
}

}  // namespace

Complexity complexity_of(const Lookup& lookup) {
  Features features;
  describe(lookup, features);
  features.set(feature::kDType, lookup.weight.dtype());
  features.set(feature::kBackward, lookup.backward());
  features.set(feature::kAutograd, lookup.autograd);
  Complexity complexity{.options = empty_bag_weight(features) + lookup.threads - 1};
  for (const Feature each : all_features())
    complexity.options += option_weight(each, features[each]);
  complexity.size = features[feature::kRows] + lookup.columns() + lookup.input.count() +
                    (lookup.offsets ? lookup.offsets->count() : features[feature::kBags]);
  // So a table of one size is the simpler the fewer rows it stores.
  if (lookup.weight.skipped_rows() > 0) {
    complexity.size += lookup.rows();
    complexity.gaps = lookup.weight.spreads_rows() ? 1 : 0;
  }
  for (const Feature layout : kLayoutFeatures) {
    const Tensor* tensor = tensor_of(lookup, layout);
    if (tensor == nullptr) continue;
    complexity.gaps += storage_size(tensor->shape(), tensor->view()) +
                       (tensor->view() == contiguous_view(tensor->shape()) ? 0 : 1);
    if (layout != feature::kInputLayout && layout != feature::kOffsetsLayout) {
      complexity.values += tensor_weight(*tensor, layout);
    }
  }
  for (const double index : lookup.input.values()) {
    if (std::isfinite(index)) complexity.indices += std::abs(index);
  }
  // Of two orders of the same indices, the ascending one is the simpler.
  if (!std::ranges::is_sorted(lookup.input.values())) complexity.indices += 0.5;
  if (lookup.max_norm && std::ranges::count(kPlainMaxNorms, *lookup.max_norm) == 0) {
    ++complexity.values;
  }
  return complexity;
}

}  // namespace bagcheck::lookup
