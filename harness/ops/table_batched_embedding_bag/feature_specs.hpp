#pragma once

#include "ops/quantized/feature_specs.hpp"
#include "ops/table_batched_embedding_bag/table_batched.hpp"

// The features of table-batched lookups. docs/calls.md explains each.
namespace bagcheck::feature {

/// In the order of kTableBits.
inline constexpr std::array<std::string_view, 5> kTableBitsNames = {"32", "16", "8", "4", "2"};

/// In the order of kOutputDTypes.
inline constexpr std::array<std::string_view, 3> kOutputDTypeNames = {"float32", "float16",
                                                                      "bfloat16"};

/// No value is plain, as each is a module of its own.
inline constinit const FeatureSpec kComputeKernel{
    .name = "compute_kernel",
    .type = FeatureType::Choice,
    .values = names_of<table_batched_embedding_bag::ComputeKernel>(),
    .plain = kAbsent,
    .selects_kernel = true,
    .names_capability = true};
inline constinit const FeatureSpec kPoolingMode{
    .name = "pooling_mode",
    .type = FeatureType::Choice,
    .values = names_of<table_batched_embedding_bag::Pooling>(),
    .selects_kernel = true};
inline constinit const FeatureSpec kOptimizer{
    .name = "optimizer",
    .type = FeatureType::Choice,
    .values = names_of<table_batched_embedding_bag::Optimizer>(),
    .selects_kernel = true,
    .names_capability = true};
inline constinit const FeatureSpec kIterations{.name = "iterations", .type = FeatureType::Count};
inline constinit const FeatureSpec kOutputDType{
    .name = "output_dtype", .type = FeatureType::Choice, .values = kOutputDTypeNames};
/// Of the table with the fewest.
inline constinit const FeatureSpec kTableBits{
    .name = "table_bits", .type = FeatureType::Choice, .values = kTableBitsNames};
inline constinit const FeatureSpec kTables{.name = "tables", .type = FeatureType::Count};
inline constinit const FeatureSpec kFeatures{.name = "features", .type = FeatureType::Count};
inline constinit const FeatureSpec kMixedWidths{
    .name = "mixed_widths",
    .phrases = {"the tables have one width", "the tables differ in width"},
    .implies = {&kTables, &kFeatures}};
inline constinit const FeatureSpec kSharedTable{
    .name = "shared_table",
    .phrases = {"no features share a table", "features share a table"},
    .implies = {&kFeatures}};
inline constinit const FeatureSpec kUnorderedFeatures{
    .name = "unordered_features",
    .phrases = {"feature_table_map ascends", "feature_table_map does not ascend"},
    .implies = {&kTables, &kFeatures}};
inline constinit const FeatureSpec kVariableBatch{
    .name = "variable_batch",
    .phrases = {"no batch sizes are given", "each feature has its own batch sizes"}};
inline constinit const FeatureSpec kFeatureRequiresGrad{
    .name = "feature_requires_grad",
    .phrases = {"feature_requires_grad is not given", "feature_requires_grad is given"}};
inline constinit const FeatureSpec kStochasticRounding{.name = "stochastic_rounding"};
inline constinit const FeatureSpec kHashedRemapping{
    .name = "hashed_remapping",
    .phrases = {"no hash table remaps the indices", "a hash table remaps the indices"},
    .implies = {&kPruned}};
inline constinit const FeatureSpec kRowAlignment{.name = "row_alignment",
                                                 .type = FeatureType::Count};

}  // namespace bagcheck::feature
