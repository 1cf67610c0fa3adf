#include "shrink/complexity.hpp"

#include <algorithm>
#include <cmath>

#include "ops/case_features.hpp"
#include "ops/edit.hpp"

namespace bagcheck {
namespace {

std::int64_t option_weight(const FeatureSpec& spec, std::int64_t value) {
  if (value == kAbsent || spec.derived) return 0;
  if (!spec.is_count()) return std::abs(value - spec.plain);
  return value == 0 ? 1 : spec.type == FeatureType::Size || value == 1 ? 0 : value;
}

std::int64_t value_weight(double value, double plain) {
  if (identical(value, plain)) return 0;
  if (!std::isfinite(value)) return std::isnan(value) ? 66 : value < 0 ? 65 : 64;
  return 1 + (std::abs(value) == 1 ? 0 : 1) + (std::signbit(value) ? 4 : 0) +
         (std::trunc(value) == value ? 0 : 8) + (is_wide(value) ? 16 : 0);
}

void add_tensor(const Case& test_case, std::size_t slot, const Tensor& tensor, Complexity& total) {
  // The sizes count too, for a tensor that is empty.
  for (const std::int64_t size : tensor.full_shape()) total.size += size;
  total.size += element_count(tensor.full_shape());
  total.storage += storage_size(tensor.shape(), tensor.view()) + (tensor.spreads_rows() ? 1 : 0) +
                   (tensor.view() == contiguous_view(tensor.shape()) ? 0 : 1);
  const std::vector<double>& values = tensor.values();
  if (test_case.parameter(slot).type == ParameterType::Indices) {
    for (const double index : values) total.indices += std::isfinite(index) ? std::abs(index) : 0;
    if (!std::ranges::is_sorted(values)) total.indices += 0.5;
    return;
  }
  const Tensor plain = plain_like(test_case, slot, tensor);
  for (std::size_t flat = 0; flat < values.size(); ++flat) {
    total.values += value_weight(values[flat], plain.values()[flat]);
  }
  for (const double part : tensor.imaginary()) total.values += value_weight(part, 0);
}

}  // namespace

Complexity complexity_of(const Case& test_case) {
  Complexity total{.structure = static_cast<std::int64_t>(test_case.transform)};
  for (const SequenceStep& step : test_case.steps) {
    const auto given = std::ssize(step.arguments) - std::ranges::count(step.arguments, Argument());
    total.structure +=
        1 + static_cast<std::int64_t>(step.action) + static_cast<std::int64_t>(step.under) + given;
  }
  const Features features = features_of(test_case);
  for (const FeatureSpec& spec : feature_specs())
    total.options += option_weight(spec, features[spec]);
  for_each_tensor(test_case, [&](const Tensor& tensor, std::size_t slot) {
    add_tensor(test_case, slot, tensor, total);
  });
  for (std::size_t slot = 0; slot < test_case.arguments.size(); ++slot) {
    const Parameter& parameter = test_case.parameter(slot);
    if (parameter.is_tensor() || !test_case.gives(parameter.name)) continue;
    const std::vector<Argument>& plain = parameter.values_to_try;
    total.values += 1 + (std::ranges::find(plain, test_case.arguments[slot]) - plain.begin());
  }
  return total;
}

}  // namespace bagcheck
