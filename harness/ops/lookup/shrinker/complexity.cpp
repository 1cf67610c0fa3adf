#include "ops/lookup/shrinker/complexity.hpp"

#include <algorithm>

#include "ops/lookup/edits.hpp"
#include "ops/lookup/features.hpp"

namespace bagcheck::lookup {
namespace {

std::int64_t option_weight(Feature feature, std::int64_t value) {
  const FeatureSpec& spec = spec_of(feature);
  switch (feature) {
    // These have measures of their own, or follow from the sizes and values, which do.
    case Feature::PaddingUsed:
    case Feature::PaddingOnlyBag:
    case Feature::NegativeValues:
    case Feature::WideValues:
    case Feature::NonFiniteValues:
    case Feature::NegativeZero:
    case Feature::TiedMax:
    case Feature::EmptyMiddleBag:
    case Feature::EmptyLastBag:
    case Feature::EmptyFirstBag:
      return 0;
    case Feature::Threads:
      return value - 1;
    case Feature::InputRank:
      return value == 0 ? 1 : value == 1 ? 0 : value;
    default:
      if (spec.type == FeatureType::Count) return value == 0 ? 1 : 0;
      return std::abs(value - spec.plain);
  }
}

std::int64_t empty_bag_weight(const Features& features) {
  if (features.has(Feature::EmptyFirstBag)) return features.has(Feature::EmptyLastBag) ? 3 : 1;
  if (features.has(Feature::EmptyLastBag)) return 2;
  return features.has(Feature::EmptyMiddleBag) ? 4 : 0;
}

std::int64_t value_weight(double value, double plain) {
  if (identical(value, plain)) return 0;
  if (!std::isfinite(value)) return value < 0 ? 65 : 64;
  return 1 + (std::abs(value) == 1 ? 0 : 1) + (std::signbit(value) ? 4 : 0) +
         (std::trunc(value) == value ? 0 : 8) + (is_wide(value) ? 16 : 0);
}

std::int64_t tensor_weight(const Tensor& tensor, Feature layout) {
  const Tensor plain = plain_like(tensor, layout);
  std::int64_t weight = 1;
  for (std::size_t flat = 0; flat < tensor.values().size(); ++flat) {
    weight += value_weight(tensor.values()[flat], plain.values()[flat]);
  }
  return weight;
}

}  // namespace

Complexity complexity_of(const Lookup& lookup) {
  const Features features = features_of(lookup, Rule::None);
  Complexity complexity{.options = empty_bag_weight(features)};
  for (const FeatureSpec& spec : feature_specs()) {
    const std::int64_t value = features[spec.feature];
    if (value != kAbsent) complexity.options += option_weight(spec.feature, value);
  }
  complexity.size = features[Feature::Rows] + lookup.columns() + lookup.input.count() +
                    (lookup.offsets ? lookup.offsets->count() : features[Feature::Bags]);
  for (const Feature layout : kLayoutFeatures) {
    const Tensor* tensor = tensor_of(lookup, layout);
    if (tensor == nullptr) continue;
    complexity.gaps += storage_size(tensor->shape(), tensor->view()) +
                       (tensor->view() == contiguous_view(tensor->shape()) ? 0 : 1);
    if (layout != Feature::InputLayout && layout != Feature::OffsetsLayout) {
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
