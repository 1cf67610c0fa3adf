#include "ops/lookup/features.hpp"

#include <algorithm>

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
  features.set(Feature::Op, lookup.op);
  if (lookup.bagged() && lookup.mode != Mode::Invalid) features.set(Feature::Mode, lookup.mode);
  features.set(Feature::DType, lookup.weight.dtype());
  features.set(Feature::IndexDType, lookup.input.dtype());
  if (lookup.offsets) features.set(Feature::OffsetsDType, lookup.offsets->dtype());
  features.set(Feature::InputRank, lookup.input.rank());
  features.set(Feature::Sparse, lookup.sparse);
  features.set(Feature::ScaleGradByFreq, lookup.scale_grad_by_freq);
  features.set(Feature::PaddingIdx, padding_class(lookup));
  features.set(Feature::PerSampleWeights, lookup.sample_weights.has_value());
  features.set(Feature::IncludeLastOffset, lookup.include_last_offset);
  features.set(Feature::MaxNorm, lookup.max_norm.has_value());
  features.set(Feature::NormType, norm_class(lookup));
  features.set(Feature::WideMaxNorm,
               lookup.max_norm && rounded(*lookup.max_norm, DType::Float32) != *lookup.max_norm);
  features.set(Feature::Backward, lookup.backward());
  features.set(Feature::WeightGrad, lookup.weight.requires_grad());
  features.set(Feature::PerSampleWeightsGrad,
               lookup.sample_weights && lookup.sample_weights->requires_grad());
  features.set(Feature::Autograd, lookup.autograd);
  features.set(Feature::Threads, lookup.threads);
  for (const Feature layout : kLayoutFeatures) {
    const Tensor* tensor = tensor_of(lookup, layout);
    features.set(layout, tensor != nullptr ? tensor->layout() : Layout::Contiguous);
  }
}

void describe_values(const Lookup& lookup, Features& features) {
  bool negative = false;
  bool wide = false;
  bool non_finite = false;
  bool negative_zero = false;
  for_each_tensor(lookup, [&](const Tensor& tensor) {
    if (!is_floating(tensor.dtype())) return;
    for (const double value : tensor.values()) {
      negative |= value < 0;
      wide = wide || is_wide(value);
      non_finite |= !std::isfinite(value);
      negative_zero |= identical(value, -0.0);
    }
  });
  features.set(Feature::NegativeValues, negative);
  features.set(Feature::WideValues, wide);
  features.set(Feature::NonFiniteValues, non_finite);
  features.set(Feature::NegativeZero, negative_zero);
}

void describe_indices(const Lookup& lookup, Features& features) {
  const auto padding = lookup.padding_row();
  std::vector<std::int32_t> uses(static_cast<std::size_t>(lookup.rows()));
  std::int32_t most_uses = std::min<std::int32_t>(lookup.input.count(), 1);
  for (const double index : lookup.input.values()) {
    if (!(index >= 0 && index < static_cast<double>(lookup.rows()))) continue;
    most_uses = std::max(most_uses, ++uses[static_cast<std::size_t>(index)]);
  }
  features.set(Feature::Rows, lookup.rows() + lookup.skipped_rows);
  features.set(Feature::Columns, lookup.columns());
  features.set(Feature::Indices, lookup.input.count());
  features.set(Feature::RowUses, most_uses);
  features.set(Feature::PaddingUsed,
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
    longest = std::max(longest, std::ssize(indices));
    if (indices.empty()) {
      features.set(Feature::EmptyBag, true);
      if (bag == 0) features.set(Feature::EmptyFirstBag, true);
      if (bag == bags - 1) features.set(Feature::EmptyLastBag, true);
      if (bag > 0 && bag < bags - 1) features.set(Feature::EmptyMiddleBag, true);
    } else if (lookup.padding_idx && std::ranges::count(indices, padding) == std::ssize(indices)) {
      features.set(Feature::PaddingOnlyBag, true);
    } else if (lookup.mode == Mode::Max && !features.has(Feature::TiedMax)) {
      features.set(Feature::TiedMax, has_tied_max(lookup, indices));
    }
  }
  features.set(Feature::Bags, bags);
  features.set(Feature::BagLength, longest);
}

}  // namespace

bool is_wide(double value) {
  constexpr FloatFormat kHalf = format_of(DType::Float16);
  constexpr std::uint64_t kBeyondBFloat16 = (std::uint64_t{1} << 45) - 1;
  const double size = std::abs(value);
  return std::isfinite(value) && value != 0 &&
         ((std::bit_cast<std::uint64_t>(value) & kBeyondBFloat16) != 0 || size > kHalf.largest ||
          size < kHalf.smallest_normal);
}

Features features_of(const Lookup& lookup, Rule broken_rule) {
  Features features;
  features.set(Feature::Invalid, broken_rule);
  for (const Feature flag : {Feature::EmptyBag, Feature::EmptyFirstBag, Feature::EmptyMiddleBag,
                             Feature::EmptyLastBag, Feature::PaddingOnlyBag, Feature::TiedMax}) {
    features.set(flag, false);
  }
  describe_options(lookup, features);
  describe_values(lookup, features);
  describe_indices(lookup, features);
  if (!lookup.bagged()) return features;
  if (const auto bounds = bounds_of(lookup)) describe_bags(lookup, *bounds, features);
  return features;
}

}  // namespace bagcheck::lookup
