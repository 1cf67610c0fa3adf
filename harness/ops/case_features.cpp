#include "ops/case_features.hpp"

#include <algorithm>
#include <bit>

#include "ops/cost.hpp"
#include "ops/lookup/feature_specs.hpp"
#include "ops/registry.hpp"

namespace bagcheck {
namespace {

void set_by_name(Features& features, Feature choice, std::string_view value) {
  features.set(choice, std::ranges::find(choice->values, value) - choice->values.begin());
}

void describe_tensors(const Case& test_case, Features& features) {
  for (std::size_t slot = test_case.arguments.size(); slot-- > 0;) {
    const Tensor* tensor = test_case.tensor(slot);
    if (tensor == nullptr) continue;
    if (test_case.parameter(slot).type == ParameterType::Values) {
      features.set(feature::kDType, tensor->dtype());
    }
    describe_values(*tensor, features);
  }
}

void derive_sizes(Features& features) {
  const std::int64_t columns = features[feature::kColumns];
  for (const auto& [product, source] : feature::kTimesColumns) {
    if (columns != kAbsent && features[source] != kAbsent)
      features.set(product, features[source] * columns);
  }
  for (const auto& [alignment, source] : feature::kAlignments) {
    if (const std::int64_t size = features[source]; size > 0) features.set(alignment, size & -size);
  }
}

Features features_of_call(const Case& test_case, const Validity& validity) {
  Features features;
  set_by_name(features, feature::kOp, test_case.signature->name);
  set_by_name(features, feature::kInvalid, validity.broken_rule.name());
  set_by_name(features, feature::kCall, test_case.call);
  features.set(feature::kTransform, test_case.transform);
  features.set(feature::kDeterministic, test_case.deterministic);
  features.set(feature::kSteps, !test_case.steps.empty());
  features.set(feature::kBackward, runs_backward(test_case));
  features.set(feature::kAutograd, test_case.autograd);
  features.set(feature::kThreads, test_case.threads);
  features.set(feature::kGuard, test_case.guard);
  return features;
}

}  // namespace

Features features_of(const Case& test_case) {
  if (exceeds_memory(test_case)) return features_of_call(test_case, {});
  if (has_tensor_files(test_case)) {
    const Case copy = mapped_table_of(test_case) != nullptr ? rows_in_use(test_case).test_case
                                                            : with_unread_files(test_case);
    return features_of(copy, operator_of(copy).validity(copy));
  }
  return features_of(test_case, operator_of(test_case).validity(test_case));
}

Features features_of(const Case& test_case, const Validity& validity) {
  Features features = features_of_call(test_case, validity);
  describe_tensors(test_case, features);
  operator_of(test_case).describe(test_case, features);
  derive_sizes(features);
  for (std::size_t step = 0; test_case.call == kPreparedCall && step < test_case.steps.size();
       ++step)
    features.add_call(features_of(call_at(test_case, step)));
  return features;
}

void describe_values(const Tensor& tensor, Features& features) {
  bool negative = features.has(feature::kNegativeValues);
  bool wide = features.has(feature::kWideValues);
  bool non_finite = features.has(feature::kNonFiniteValues);
  bool negative_zero = features.has(feature::kNegativeZero);
  if (is_floating(real_dtype(tensor.dtype()))) {
    for (const double value : tensor.values()) {
      negative |= value < 0;
      wide = wide || is_wide(value);
      non_finite |= !std::isfinite(value);
      negative_zero |= identical(value, -0.0);
    }
  }
  features.set(feature::kNegativeValues, negative);
  features.set(feature::kWideValues, wide);
  features.set(feature::kNonFiniteValues, non_finite);
  features.set(feature::kNegativeZero, negative_zero);
}

bool is_wide(double value) {
  constexpr FloatFormat kHalf = format_of(DType::Float16);
  constexpr std::uint64_t kBeyondBFloat16 = (std::uint64_t{1} << 45) - 1;
  const auto size = std::bit_cast<std::uint64_t>(std::abs(value));
  // 0 wraps around, which spares a branch on it.
  const bool tiny = size - 1 < std::bit_cast<std::uint64_t>(kHalf.smallest_normal) - 1;
  return ((size & kBeyondBFloat16) != 0 || std::abs(value) > kHalf.largest || tiny) &&
         std::isfinite(value);
}

}  // namespace bagcheck
