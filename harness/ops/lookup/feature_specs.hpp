#pragma once

#include "ops/lookup/options.hpp"
#include "query/common_features.hpp"

// The features of lookups. docs/conditions.md explains each.
namespace bagcheck::feature {

// Sizes.
inline constinit const FeatureSpec kRows{.name = "rows", .type = FeatureType::Size};
inline constinit const FeatureSpec kColumns{.name = "columns", .type = FeatureType::Size};
inline constinit const FeatureSpec kBags{.name = "bags", .type = FeatureType::Size};
inline constinit const FeatureSpec kIndices{.name = "indices", .type = FeatureType::Size};
inline constinit const FeatureSpec kBagLength{.name = "bag_length",
                                              .type = FeatureType::Size,
                                              .implies = {&kIndices},
                                              .moot_without = &kIndices};
inline constinit const FeatureSpec kRowUses{.name = "row_uses",
                                            .type = FeatureType::Size,
                                            .implies = {&kIndices},
                                            .moot_without = &kIndices};
inline constinit const FeatureSpec kInputRank{
    .name = "input_rank", .type = FeatureType::Count, .phrases = {"the index is a scalar (0-d)"}};

struct DerivedSize {
  FeatureSpec spec;
  Feature source;
};

/// A threshold is often on a number of elements.
inline constinit const std::array<DerivedSize, 3> kTimesColumns = {
    {{{.name = "indices_x_columns", .type = FeatureType::Size, .derived = true}, kIndices},
     {{.name = "rows_x_columns", .type = FeatureType::Size, .derived = true}, kRows},
     {{.name = "bags_x_columns", .type = FeatureType::Size, .derived = true}, kBags}}};

/// The largest power of two that divides a size. Vector tails and fast paths depend on it.
inline constinit const std::array<DerivedSize, 4> kAlignments = {
    {{{.name = "columns_alignment",
       .type = FeatureType::Count,
       .implies = {&kColumns},
       .derived = true},
      kColumns},
     {{.name = "indices_alignment",
       .type = FeatureType::Count,
       .implies = {&kIndices},
       .derived = true},
      kIndices},
     {{.name = "rows_alignment", .type = FeatureType::Count, .implies = {&kRows}, .derived = true},
      kRows},
     {{.name = "bags_alignment", .type = FeatureType::Count, .implies = {&kBags}, .derived = true},
      kBags}}};

// Options. A case with an invalid mode has no mode.
inline constinit const FeatureSpec kMode{.name = "mode",
                                         .type = FeatureType::Choice,
                                         .values = names_of<lookup::Mode>().first(3),
                                         .selects_kernel = true};
inline constinit const FeatureSpec kIndexDType{.name = "index_dtype",
                                               .type = FeatureType::Choice,
                                               .values = names_of<DType>(),
                                               .plain = static_cast<std::int64_t>(DType::Int64)};
inline constinit const FeatureSpec kOffsetsDType{.name = "offsets_dtype",
                                                 .type = FeatureType::Choice,
                                                 .values = names_of<DType>(),
                                                 .plain = static_cast<std::int64_t>(DType::Int64)};
inline constinit const FeatureSpec kSparse{.name = "sparse", .selects_kernel = true};
inline constinit const FeatureSpec kScaleGradByFreq{.name = "scale_grad_by_freq"};
inline constinit const FeatureSpec kIncludeLastOffset{.name = "include_last_offset"};
inline constinit const FeatureSpec kPaddingIdx{
    .name = "padding_idx", .type = FeatureType::Choice, .values = names_of<lookup::Padding>()};
inline constinit const FeatureSpec kPaddingUsed{
    .name = "padding_used",
    .phrases = {"the padding row is not looked up", "the padding row is looked up"},
    .implies = {&kPaddingIdx},
    .derived = true};
inline constinit const FeatureSpec kPaddingOnlyBag{
    .name = "padding_only_bag",
    .phrases = {"no bag holds only padding", "a bag holds only padding"},
    .implies = {&kPaddingUsed},
    .derived = true};
inline constinit const FeatureSpec kPerSampleWeights{
    .name = "per_sample_weights",
    .phrases = {"there are no per_sample_weights", "per_sample_weights is given"}};
inline constinit const FeatureSpec kMaxNorm{.name = "max_norm",
                                            .phrases = {"max_norm is not set", "max_norm is set"}};
inline constinit const FeatureSpec kNormType{.name = "norm_type",
                                             .type = FeatureType::Choice,
                                             .values = names_of<lookup::NormType>(),
                                             .implies = {&kMaxNorm}};
inline constinit const FeatureSpec kWideMaxNorm{
    .name = "wide_max_norm",
    .phrases = {"max_norm fits a float32", "max_norm does not fit a float32"},
    .implies = {&kMaxNorm}};

// Gradients.
inline constinit const FeatureSpec kWeightGrad{
    .name = "weight_grad",
    .phrases = {"weight does not require grad", "weight requires grad"},
    .implies = {&kBackward},
    .gradient_of = "weight"};
inline constinit const FeatureSpec kPerSampleWeightsGrad{
    .name = "per_sample_weights_grad",
    .phrases = {"per_sample_weights does not require grad", "per_sample_weights requires grad"},
    .implies = {&kBackward, &kPerSampleWeights},
    .gradient_of = "per_sample_weights"};

// Layouts.
inline constinit const FeatureSpec kWeightLayout{
    .name = "weight_layout", .type = FeatureType::Choice, .values = names_of<Layout>()};
inline constinit const FeatureSpec kInputLayout{
    .name = "input_layout", .type = FeatureType::Choice, .values = names_of<Layout>()};
inline constinit const FeatureSpec kOffsetsLayout{
    .name = "offsets_layout", .type = FeatureType::Choice, .values = names_of<Layout>()};
inline constinit const FeatureSpec kPerSampleWeightsLayout{.name = "per_sample_weights_layout",
                                                           .type = FeatureType::Choice,
                                                           .values = names_of<Layout>(),
                                                           .implies = {&kPerSampleWeights}};
inline constinit const FeatureSpec kGradOutputLayout{.name = "grad_output_layout",
                                                     .type = FeatureType::Choice,
                                                     .values = names_of<Layout>(),
                                                     .implies = {&kBackward}};

// Bags.
inline constinit const FeatureSpec kEmptyBag{.name = "empty_bag",
                                             .phrases = {"no bag is empty", "a bag is empty"},
                                             .moot_without = &kIndices};
inline constinit const FeatureSpec kEmptyFirstBag{
    .name = "empty_first_bag",
    .phrases = {"the first bag is not empty", "the first bag is empty"},
    .implies = {&kEmptyBag},
    .moot_without = &kIndices,
    .derived = true};
inline constinit const FeatureSpec kEmptyMiddleBag{
    .name = "empty_middle_bag",
    .phrases = {"no middle bag is empty", "a middle bag is empty"},
    .implies = {&kEmptyBag},
    .derived = true};
inline constinit const FeatureSpec kEmptyLastBag{
    .name = "empty_last_bag",
    .phrases = {"the last bag is not empty", "the last bag is empty"},
    .implies = {&kEmptyBag},
    .moot_without = &kIndices,
    .derived = true};
inline constinit const FeatureSpec kTiedMax{
    .name = "tied_max",
    .phrases = {"no rows tie for a maximum", "rows tie for a maximum"},
    .implies = {&kMode},
    .derived = true};

// Of transforms. Other cases lack them.
inline constinit const FeatureSpec kVmapOver{
    .name = "vmap_over", .type = FeatureType::Choice, .values = names_of<VmapOver>()};
inline constinit const FeatureSpec kVmapDim{
    .name = "vmap_dim", .type = FeatureType::Choice, .values = names_of<lookup::VmapDim>()};
inline constinit const FeatureSpec kComputedIndices{.name = "computed_indices",
                                                    .type = FeatureType::Choice,
                                                    .values = names_of<lookup::ComputedIndices>()};
inline constinit const FeatureSpec kConsumer{
    .name = "consumer", .type = FeatureType::Choice, .values = names_of<lookup::Consumer>()};
inline constinit const FeatureSpec kSamples{.name = "samples", .type = FeatureType::Size};
inline constinit const FeatureSpec kHoles{
    .name = "holes", .phrases = {"the jagged input has no holes", "the jagged input has holes"}};

}  // namespace bagcheck::feature
