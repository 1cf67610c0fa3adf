#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include "support/names.hpp"

namespace bagcheck {

/// The vocabulary of conditions; docs/conditions.md explains each word.
enum class Feature {
  Op,
  Invalid,
  Mode,
  DType,
  IndexDType,
  OffsetsDType,
  InputRank,
  Sparse,
  ScaleGradByFreq,
  PaddingIdx,
  PaddingUsed,
  PaddingOnlyBag,
  PerSampleWeights,
  IncludeLastOffset,
  MaxNorm,
  NormType,
  WideMaxNorm,
  Backward,
  WeightGrad,
  PerSampleWeightsGrad,
  Autograd,
  WeightLayout,
  InputLayout,
  OffsetsLayout,
  PerSampleWeightsLayout,
  GradOutputLayout,
  EmptyBag,
  EmptyFirstBag,
  EmptyMiddleBag,
  EmptyLastBag,
  NegativeValues,
  WideValues,
  NonFiniteValues,
  NegativeZero,
  TiedMax,
  Rows,
  Columns,
  Bags,
  Indices,
  BagLength,
  RowUses,
  Threads
};
inline constexpr std::size_t kFeatureCount = static_cast<std::size_t>(Feature::Threads) + 1;

BOOST_DEFINE_ENUM_CLASS(OpName, EmbeddingBag, Embedding)
BOOST_DEFINE_ENUM_CLASS(Padding, None, First, Last, Inner, Negative)
BOOST_DEFINE_ENUM_CLASS(NormType, Two, One, Infinity, Other)
constexpr std::string_view irregular_name(NormType value) {
  switch (value) {
    case NormType::Two:
      return "2";
    case NormType::One:
      return "1";
    case NormType::Infinity:
      return "inf";
    default:
      return {};
  }
}

/// The rule of PyTorch that a case breaks.
BOOST_DEFINE_ENUM_CLASS(Rule, None, IndexTooLarge, NegativeIndex, PaddingTooLarge,
                        PaddingTooNegative, TableRank, IntegerTable, FloatInput, FloatOffsets,
                        InputRank, MissingOffsets, OffsetsWith2DInput, OffsetsRank,
                        FirstOffsetNotZero, LastOffsetTooLarge, NoClosingOffset, MaxWithSparse,
                        MaxWithScaling, SampleWeightsShape, SampleWeightsDType, SampleWeightsMode,
                        UnknownMode,
                        // Disputed upstream: not enforced, and what they compute is not judged.
                        IndicesWithoutBags, DecreasingOffsets, IndicesAfterClosingOffset)
constexpr std::string_view irregular_name(Rule value) {
  switch (value) {
    case Rule::PaddingTooLarge:
      return "padding_idx_too_large";
    case Rule::PaddingTooNegative:
      return "padding_idx_too_negative";
    case Rule::OffsetsWith2DInput:
      return "offsets_with_2d_input";
    case Rule::MaxWithScaling:
      return "max_with_scale_grad_by_freq";
    case Rule::SampleWeightsShape:
      return "per_sample_weights_shape";
    case Rule::SampleWeightsDType:
      return "per_sample_weights_dtype";
    case Rule::SampleWeightsMode:
      return "per_sample_weights_mode";
    default:
      return {};
  }
}

enum class FeatureType { Flag, Choice, Count };

struct FeatureSpec {
  Feature feature;
  std::string_view name;
  FeatureType type;
  /// Empty for a count.
  Names values;
  /// The value that shrinking moves towards.
  std::int64_t plain;
};

std::span<const FeatureSpec> feature_specs();

inline const FeatureSpec& spec_of(Feature feature) {
  return feature_specs()[static_cast<std::size_t>(feature)];
}

/// The value of a feature that a case does not have, such as the mode of `embedding`.
inline constexpr std::int64_t kAbsent = -1;

class Features {
 public:
  Features() { values_.fill(kAbsent); }

  std::int64_t operator[](Feature feature) const {
    return values_[static_cast<std::size_t>(feature)];
  }
  bool has(Feature feature) const { return (*this)[feature] > 0; }

  template <typename Value>
  bool is(Feature feature, Value value) const {
    return (*this)[feature] == static_cast<std::int64_t>(value);
  }
  template <typename Value>
  void set(Feature feature, Value value) {
    values_[static_cast<std::size_t>(feature)] = static_cast<std::int64_t>(value);
  }

  bool operator==(const Features&) const = default;

 private:
  std::array<std::int64_t, kFeatureCount> values_{};
};

}  // namespace bagcheck
