#include <algorithm>
#include <set>

#include "ops/table_batched_embedding_bag/batch.hpp"
#include "ops/table_batched_embedding_bag/feature_specs.hpp"

namespace bagcheck::table_batched_embedding_bag {
namespace {

void describe_options(const BatchedLookup& call, Features& features) {
  const auto layout_of = [](const std::optional<Tensor>& tensor) {
    return tensor ? tensor->layout() : Layout::Contiguous;
  };
  features.set(feature::kComputeKernel, call.kernel());
  features.set(feature::kOptimizer, call.optimizer);
  features.set(feature::kIterations, call.iterations);
  features.set(feature::kPoolingMode, call.pooling);
  features.set(feature::kOutputDType,
               std::ranges::find(kOutputDTypes, call.output_dtype) - kOutputDTypes.begin());
  features.set(feature::kIndexDType, call.indices.dtype());
  features.set(feature::kOffsetsDType, call.offsets.dtype());
  features.set(feature::kPerSampleWeights, call.sample_weights.has_value());
  features.set(feature::kPerSampleWeightsGrad, call.sample_weights_grad());
  features.set(feature::kFeatureRequiresGrad, call.feature_requires_grad.has_value());
  features.set(feature::kVariableBatch, call.batch_sizes.has_value());
  features.set(feature::kStochasticRounding, call.stochastic_rounding);
  features.set(feature::kPruned, call.remapping.has_value());
  features.set(feature::kHashedRemapping, !call.remaps_by_array);
  features.set(feature::kRowAlignment, call.row_alignment.value_or(1));
  features.set(feature::kInputLayout, call.indices.layout());
  features.set(feature::kOffsetsLayout, call.offsets.layout());
  features.set(feature::kPerSampleWeightsLayout, layout_of(call.sample_weights));
  features.set(feature::kGradOutputLayout, layout_of(call.grad_output));
}

void raise_to(Features& features, Feature size, std::int64_t value) {
  features.set(size, std::max(features[size], value));
}

void describe_tables(const BatchedLookup& call, Features& features) {
  for (std::int64_t table = 0; table < call.table_count(); ++table) {
    raise_to(features, feature::kRows, call.rows_of(table));
    raise_to(features, feature::kColumns, call.columns_of(table));
    if (!call.table_bits) continue;
    raise_to(features, feature::kTableBits,
             std::ranges::find(kTableBits, call.table_bits->index(table)) - kTableBits.begin());
  }
  const std::vector<double> map = call.table_map ? call.table_map->values() : std::vector<double>();
  features.set(feature::kTables, call.table_count());
  features.set(feature::kFeatures, call.feature_count());
  features.set(feature::kMixedWidths, call.has_mixed_widths());
  features.set(feature::kSharedTable, std::set(map.begin(), map.end()).size() < map.size());
  features.set(feature::kUnorderedFeatures, !std::ranges::is_sorted(map));
}

void describe_bags(const Batch& batch, Features& features) {
  features.set(feature::kBagLength, 0);
  features.set(feature::kEmptyBag, false);
  features.set(feature::kPrunedRowUsed, false);
  for (const FeatureBags& each : batch.features) {
    raise_to(features, feature::kBags, std::ssize(each.bags));
    const Table& table = batch.table_of(each);
    for (const Bag& bag : each.bags) {
      raise_to(features, feature::kBagLength, std::ssize(bag.members));
      if (bag.members.empty()) features.set(feature::kEmptyBag, true);
      for (const auto [index, weight] : bag.members) {
        if (index >= 0 && index < table.index_count() && table.row_of(index) < 0) {
          features.set(feature::kPrunedRowUsed, true);
        }
      }
    }
  }
}

}  // namespace

std::vector<Feature> own_features() {
  using namespace feature;
  return {kComputeKernel,
          kPoolingMode,
          kOutputDType,
          feature::kTableBits,
          kIndexDType,
          kOffsetsDType,
          kPerSampleWeights,
          kPerSampleWeightsGrad,
          kFeatureRequiresGrad,
          kVariableBatch,
          kStochasticRounding,
          kPruned,
          kPrunedRowUsed,
          kHashedRemapping,
          kRowAlignment,
          kInputLayout,
          kOffsetsLayout,
          kPerSampleWeightsLayout,
          kGradOutputLayout,
          kMixedWidths,
          kSharedTable,
          kUnorderedFeatures,
          kEmptyBag,
          kTables,
          kFeatures,
          kRows,
          kColumns,
          kBags,
          kIndices,
          kBagLength,
          kOptimizer,
          kIterations};
}

void describe(const Case& test_case, Features& features) {
  const BatchedLookup call = BatchedLookup::from(test_case);
  describe_options(call, features);
  describe_tables(call, features);
  features.set(feature::kIndices, call.indices.count());
  if (!check_bags(call)) describe_bags(batch_of(call), features);
}

}  // namespace bagcheck::table_batched_embedding_bag
