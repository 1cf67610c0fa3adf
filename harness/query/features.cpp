#include "query/features.hpp"

#include "core/case.hpp"

namespace bagcheck {
namespace {

constexpr std::array<std::string_view, 2> kFlagValues = {"false", "true"};

constexpr FeatureSpec flag_spec(Feature feature, std::string_view name) {
  return {feature, name, FeatureType::Flag, kFlagValues, 0};
}

template <typename Enum>
constexpr FeatureSpec choice_spec(Feature feature, std::string_view name, Enum plain) {
  return {feature, name, FeatureType::Choice, names_of<Enum>(), static_cast<std::int64_t>(plain)};
}

constexpr FeatureSpec count_spec(Feature feature, std::string_view name) {
  return {feature, name, FeatureType::Count, {}, 1};
}

constexpr std::array<FeatureSpec, kFeatureCount> kFeatureSpecs = {
    choice_spec(Feature::Op, "op", OpName::EmbeddingBag),
    choice_spec(Feature::Invalid, "invalid", Rule::None),
    // A case with an invalid mode has none.
    FeatureSpec{Feature::Mode, "mode", FeatureType::Choice, names_of<Mode>().first(3), 0},
    choice_spec(Feature::DType, "dtype", DType::Float32),
    choice_spec(Feature::IndexDType, "index_dtype", DType::Int64),
    choice_spec(Feature::OffsetsDType, "offsets_dtype", DType::Int64),
    count_spec(Feature::InputRank, "input_rank"), flag_spec(Feature::Sparse, "sparse"),
    flag_spec(Feature::ScaleGradByFreq, "scale_grad_by_freq"),
    choice_spec(Feature::PaddingIdx, "padding_idx", Padding::None),
    flag_spec(Feature::PaddingUsed, "padding_used"),
    flag_spec(Feature::PaddingOnlyBag, "padding_only_bag"),
    flag_spec(Feature::PerSampleWeights, "per_sample_weights"),
    flag_spec(Feature::IncludeLastOffset, "include_last_offset"),
    flag_spec(Feature::MaxNorm, "max_norm"),
    choice_spec(Feature::NormType, "norm_type", NormType::Two),
    flag_spec(Feature::WideMaxNorm, "wide_max_norm"), flag_spec(Feature::Backward, "backward"),
    flag_spec(Feature::WeightGrad, "weight_grad"),
    flag_spec(Feature::PerSampleWeightsGrad, "per_sample_weights_grad"),
    choice_spec(Feature::Autograd, "autograd", Autograd::Once),
    choice_spec(Feature::WeightLayout, "weight_layout", Layout::Contiguous),
    choice_spec(Feature::InputLayout, "input_layout", Layout::Contiguous),
    choice_spec(Feature::OffsetsLayout, "offsets_layout", Layout::Contiguous),
    choice_spec(Feature::PerSampleWeightsLayout, "per_sample_weights_layout", Layout::Contiguous),
    choice_spec(Feature::GradOutputLayout, "grad_output_layout", Layout::Contiguous),
    flag_spec(Feature::EmptyBag, "empty_bag"), flag_spec(Feature::EmptyFirstBag, "empty_first_bag"),
    flag_spec(Feature::EmptyMiddleBag, "empty_middle_bag"),
    flag_spec(Feature::EmptyLastBag, "empty_last_bag"),
    flag_spec(Feature::NegativeValues, "negative_values"),
    flag_spec(Feature::WideValues, "wide_values"),
    flag_spec(Feature::NonFiniteValues, "nonfinite_values"),
    flag_spec(Feature::NegativeZero, "negative_zero"), flag_spec(Feature::TiedMax, "tied_max"),
    count_spec(Feature::Rows, "rows"), count_spec(Feature::Columns, "columns"),
    count_spec(Feature::Bags, "bags"), count_spec(Feature::Indices, "indices"),
    count_spec(Feature::BagLength, "bag_length"), count_spec(Feature::RowUses, "row_uses"),
    count_spec(Feature::Threads, "threads")};

static_assert([] {
  for (std::size_t index = 0; index < kFeatureCount; ++index) {
    if (static_cast<std::size_t>(kFeatureSpecs[index].feature) != index) return false;
  }
  return true;
}());

}  // namespace

std::span<const FeatureSpec> feature_specs() { return kFeatureSpecs; }

}  // namespace bagcheck
