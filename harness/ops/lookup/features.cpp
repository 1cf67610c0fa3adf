#include "ops/lookup/features.hpp"

#include <algorithm>
#include "ops/case_features.hpp"
#include "query/condition.hpp"

namespace bagcheck::lookup {
namespace {

Padding padding_class(const Lookup& lookup) {
  if (!lookup.padding_idx) return Padding::None;
  if (*lookup.padding_idx < 0) return Padding::Negative;
  if (*lookup.padding_idx == 0) return Padding::First;
  return *lookup.padding_idx >= lookup.rows() - 1 ? Padding::Last : Padding::Inner;
}

NormType norm_class(const Lookup& lookup) {
  if (!lookup.max_norm || lookup.norm_type == 2) return NormType::Two;
  if (lookup.norm_type == 1) return NormType::One;
  return std::isinf(lookup.norm_type) ? NormType::Infinity : NormType::Other;
}

void describe_options(const Lookup& lookup, Features& features) {
  if (lookup.bagged() && lookup.mode != Mode::Invalid) features.set(feature::kMode, lookup.mode);
  features.set(feature::kIndexDType, lookup.input.dtype());
  if (lookup.offsets) features.set(feature::kOffsetsDType, lookup.offsets->dtype());
  features.set(feature::kInputRank, lookup.input.rank());
  features.set(feature::kSparse, lookup.sparse);
  features.set(feature::kScaleGradByFreq, lookup.scale_grad_by_freq);
  features.set(feature::kPaddingIdx, padding_class(lookup));
  features.set(feature::kPerSampleWeights, lookup.sample_weights.has_value());
  features.set(feature::kIncludeLastOffset, lookup.include_last_offset);
  features.set(feature::kMaxNorm, lookup.max_norm.has_value());
  features.set(feature::kNormType, norm_class(lookup));
  features.set(feature::kWideMaxNorm,
               lookup.max_norm && rounded(*lookup.max_norm, DType::Float32) != *lookup.max_norm);
  features.set(feature::kWeightGrad, lookup.weight.requires_grad());
  features.set(feature::kPerSampleWeightsGrad,
               lookup.sample_weights && lookup.sample_weights->requires_grad());
  for (const Feature layout : kLayoutFeatures) {
    const Tensor* tensor = tensor_of(lookup, layout);
    features.set(layout, tensor != nullptr ? tensor->layout() : Layout::Contiguous);
  }
}

void describe_indices(const Lookup& lookup, Features& features) {
  const auto padding = lookup.padding_row();
  std::vector<std::int32_t> uses(static_cast<std::size_t>(lookup.rows()));
  std::int32_t most_uses = std::min<std::int32_t>(lookup.input.count(), 1);
  for (const double index : lookup.input.values()) {
    if (!(index >= 0 && index < static_cast<double>(lookup.rows()))) continue;
    most_uses = std::max(most_uses, ++uses[static_cast<std::size_t>(index)]);
  }
  features.set(feature::kRows, lookup.rows() + lookup.weight.skipped_rows());
  features.set(feature::kColumns, lookup.columns());
  features.set(feature::kIndices, lookup.input.count());
  features.set(feature::kRowUses, most_uses);
  features.set(feature::kPaddingUsed,
               padding && *padding >= 0 && *padding < lookup.rows() && uses[*padding] > 0);
}

bool has_tied_max(const Lookup& lookup, std::span<const double> bag) {
  const std::int64_t padding = lookup.padding_row().value_or(-1);
  for (std::int64_t column = 0; column < lookup.columns(); ++column) {
    double best = 0;
    std::int64_t winner = -1;
    bool tied = false;
    for (const double index : bag) {
      const auto row = static_cast<std::int64_t>(index);
      if (row == padding || row == winner || row < 0 || row >= lookup.rows()) continue;
      const double value = lookup.weight.values()[row * lookup.columns() + column];
      if (winner >= 0 && !(value >= best)) continue;
      tied = winner >= 0 && value == best;
      best = value;
      winner = row;
    }
    if (tied) return true;
  }
  return false;
}

void describe_bags(const Lookup& lookup, const Bounds& bounds, Features& features) {
  const std::int64_t bags = std::ssize(bounds) - 1;
  const auto padding = static_cast<double>(lookup.padding_row().value_or(-1));
  std::int64_t longest = 0;
  for (std::int64_t bag = 0; bag < bags; ++bag) {
    const std::span indices(lookup.input.values().begin() + bounds[bag],
                            lookup.input.values().begin() + bounds[bag + 1]);
    longest = std::max<std::int64_t>(longest, std::ssize(indices));
    if (indices.empty()) {
      features.set(feature::kEmptyBag, true);
      if (bag == 0) features.set(feature::kEmptyFirstBag, true);
      if (bag == bags - 1) features.set(feature::kEmptyLastBag, true);
      if (bag > 0 && bag < bags - 1) features.set(feature::kEmptyMiddleBag, true);
    } else if (lookup.padding_idx && std::ranges::count(indices, padding) == std::ssize(indices)) {
      features.set(feature::kPaddingOnlyBag, true);
    } else if (lookup.mode == Mode::Max && !features.has(feature::kTiedMax)) {
      features.set(feature::kTiedMax, has_tied_max(lookup, indices));
    }
  }
  features.set(feature::kBags, bags);
  features.set(feature::kBagLength, longest);
}

}  // namespace

std::vector<Feature> lookup_features(OpName op) {
  using namespace feature;
  // Finding ids list their terms in this order, so it never changes.
  std::vector<Feature> features = {kMode,
                                   kDType,
                                   kIndexDType,
                                   kOffsetsDType,
                                   kInputRank,
                                   kSparse,
                                   kScaleGradByFreq,
                                   kPaddingIdx,
                                   kPaddingUsed,
                                   kPaddingOnlyBag,
                                   kPerSampleWeights,
                                   kIncludeLastOffset,
                                   kMaxNorm,
                                   kNormType,
                                   kWideMaxNorm,
                                   kBackward,
                                   kWeightGrad,
                                   kPerSampleWeightsGrad,
                                   kAutograd,
                                   kWeightLayout,
                                   kInputLayout,
                                   kOffsetsLayout,
                                   kPerSampleWeightsLayout,
                                   kGradOutputLayout,
                                   kEmptyBag,
                                   kEmptyFirstBag,
                                   kEmptyMiddleBag,
                                   kEmptyLastBag,
                                   kNegativeValues,
                                   kWideValues,
                                   kNonFiniteValues,
                                   kNegativeZero,
                                   kTiedMax,
                                   kRows,
                                   kColumns,
                                   kBags,
                                   kIndices,
                                   kBagLength,
                                   kRowUses,
                                   kThreads,
                                   kVmapOver,
                                   kSamples,
                                   kHoles,
                                   kTransform,
                                   kDeterministic,
                                   kSteps,
                                   kVmapDim,
                                   kComputedIndices,
                                   kConsumer};
  for (const Feature of_bags :
       std::to_array<Feature>({kMode, kPerSampleWeights, kIncludeLastOffset, kEmptyBag})) {
    if (op == OpName::Embedding) std::erase(features, of_bags);
  }
  return features;
}

void describe(const Lookup& lookup, Features& features) {
  for (const Feature flag : std::initializer_list<Feature>{
           feature::kEmptyBag, feature::kEmptyFirstBag, feature::kEmptyMiddleBag,
           feature::kEmptyLastBag, feature::kPaddingOnlyBag, feature::kTiedMax}) {
    features.set(flag, false);
  }
  describe_options(lookup, features);
  describe_indices(lookup, features);
  if (!lookup.bagged()) return;
  if (const auto bounds = bounds_of(lookup)) describe_bags(lookup, *bounds, features);
}

Features features_of(const Lookup& lookup) {
  Features features;
  describe(lookup, features);
  for_each_tensor(lookup, [&](const Tensor& tensor) { describe_values(tensor, features); });
  return features;
}

}  // namespace bagcheck::lookup
