#pragma once

#include "ops/lookup/feature_specs.hpp"

// The features of quantized lookups. docs/conditions.md explains each.
namespace bagcheck::quantized {

BOOST_DEFINE_ENUM_CLASS(PackedBy, Caller, Prepack, QuantizeDynamic, Groups)

}  // namespace bagcheck::quantized

namespace bagcheck::feature {

/// In the order of quantized::kBitWidths.
inline constexpr std::array<std::string_view, 3> kBitWidthNames = {"8", "4", "2"};

inline constinit const FeatureSpec kBits{.name = "bits",
                                         .type = FeatureType::Choice,
                                         .values = kBitWidthNames,
                                         .selects_kernel = true,
                                         .names_capability = true};
/// No value is plain, so that a fault of the function does not hide one of the module.
inline constinit const FeatureSpec kPackedBy{.name = "packed_by",
                                             .type = FeatureType::Choice,
                                             .values = names_of<quantized::PackedBy>(),
                                             .plain = kAbsent,
                                             .names_capability = true};
inline constinit const FeatureSpec kPartialByte{
    .name = "partial_byte", .phrases = {"a row fills whole bytes", "a row ends within a byte"}};
inline constinit const FeatureSpec kGroupSize{.name = "group_size", .type = FeatureType::Count};
inline constinit const FeatureSpec kPartialGroup{
    .name = "partial_group",
    .phrases = {"a row has whole groups", "a row ends within a group"},
    .derived = true};
inline constinit const FeatureSpec kZeroPoints{
    .name = "zero_points", .phrases = {"there are no zero points", "there are zero points"}};
inline constinit const FeatureSpec kOptimizedQParams{.name = "optimized_qparams"};
inline constinit const FeatureSpec kReload{
    .name = "reload", .phrases = {"the module is not reloaded", "the module is reloaded"}};
inline constinit const FeatureSpec kPruned{
    .name = "pruned", .phrases = {"the table is not pruned", "the table is pruned"}};
inline constinit const FeatureSpec kPrunedRowUsed{
    .name = "pruned_row_used",
    .phrases = {"no pruned row is looked up", "a pruned row is looked up"},
    .implies = {&kPruned},
    .derived = true};
inline constinit const FeatureSpec kMappingLayout{.name = "mapping_layout",
                                                  .type = FeatureType::Choice,
                                                  .values = names_of<Layout>(),
                                                  .implies = {&kPruned}};
inline constinit const FeatureSpec kPerSampleWeightsDType{.name = "per_sample_weights_dtype",
                                                          .type = FeatureType::Choice,
                                                          .values = names_of<DType>(),
                                                          .implies = {&kPerSampleWeights}};

}  // namespace bagcheck::feature
