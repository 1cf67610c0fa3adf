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

enum class OpName { EmbeddingBag, Embedding };
enum class Padding { None, First, Last, Inner, Negative };
enum class NormType { Two, One, Infinity, Other };

/// The rule of PyTorch that a case breaks.
enum class Rule {
  None,
  IndexTooLarge,
  NegativeIndex,
  PaddingTooLarge,
  PaddingTooNegative,
  TableRank,
  IntegerTable,
  FloatInput,
  FloatOffsets,
  InputRank,
  MissingOffsets,
  OffsetsWith2DInput,
  OffsetsRank,
  FirstOffsetNotZero,
  LastOffsetTooLarge,
  NoClosingOffset,
  MaxWithSparse,
  MaxWithScaling,
  SampleWeightsShape,
  SampleWeightsDType,
  SampleWeightsMode,
  UnknownMode,
  // Disputed upstream: not enforced, and what they compute is not judged.
  IndicesWithoutBags,
  DecreasingOffsets,
  IndicesAfterClosingOffset
};

template <>
struct EnumNames<OpName> {
  static constexpr std::array<std::string_view, 2> kNames = {"embedding_bag", "embedding"};
};
template <>
struct EnumNames<Padding> {
  static constexpr std::array<std::string_view, 5> kNames = {"none", "first", "last", "inner",
                                                             "negative"};
};
template <>
struct EnumNames<NormType> {
  static constexpr std::array<std::string_view, 4> kNames = {"2", "1", "inf", "other"};
};
template <>
struct EnumNames<Rule> {
  static constexpr std::array<std::string_view, 25> kNames = {"none",
                                                              "index_too_large",
                                                              "negative_index",
                                                              "padding_idx_too_large",
                                                              "padding_idx_too_negative",
                                                              "table_rank",
                                                              "integer_table",
                                                              "float_input",
                                                              "float_offsets",
                                                              "input_rank",
                                                              "missing_offsets",
                                                              "offsets_with_2d_input",
                                                              "offsets_rank",
                                                              "first_offset_not_zero",
                                                              "last_offset_too_large",
                                                              "no_closing_offset",
                                                              "max_with_sparse",
                                                              "max_with_scale_grad_by_freq",
                                                              "per_sample_weights_shape",
                                                              "per_sample_weights_dtype",
                                                              "per_sample_weights_mode",
                                                              "unknown_mode",
                                                              "indices_without_bags",
                                                              "decreasing_offsets",
                                                              "indices_after_closing_offset"};
};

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
