#include "triage/stand_in.hpp"

#include <nlohmann/json.hpp>

#include <cmath>
#include <unordered_map>

#include "core/axes.hpp"
#include "core/case_json.hpp"
#include "ops/cost.hpp"
#include "ops/registry.hpp"
#include "support/limits.hpp"
#include "support/split_mix.hpp"

namespace bagcheck {
namespace {

/// Numbers the rows of one case in the order in which they are first used.
class RowNumbers {
 public:
  RowNumbers(const Case& test_case, Numbering numbering) {
    for (std::size_t slot = 0; slot < test_case.arguments.size(); ++slot) {
      const std::optional<Extent> rows = pointed_extent(test_case, slot);
      const Parameter& parameter = test_case.parameter(slot);
      if (!rows || !test_case.gives(parameter.name) || parameter.has_axis(Axis::MappedRows))
        continue;
      rows_ = static_cast<double>(rows->size);
      if (const auto* row = std::get_if<std::int64_t>(&test_case.arguments[slot])) {
        padding_ = static_cast<double>(*row) + (*row < 0 ? rows_ : 0);
      } else if (const Tensor* indices = test_case.tensor(slot)) {
        // A narrower dtype may not reach the last row.
        descends_ = numbering == Numbering::FromLastRow && byte_size(indices->dtype()) >= 4;
      }
    }
    next_ = descends_ ? rows_ - 1 : 0;
  }

  double of(double index) {
    if (index < 0 || std::isnan(index)) return -1;
    if (index >= rows_) return rows_;
    if (index == padding_) return index;
    const auto [known, is_first] = numbers_.try_emplace(index);
    if (!is_first) return known->second;
    const double step = descends_ ? -1 : 1;
    if (next_ == padding_) next_ += step;
    return known->second = std::exchange(next_, next_ + step);
  }

 private:
  double rows_ = limits::kExactInteger;
  double padding_ = -1;
  bool descends_ = false;
  double next_ = 0;
  std::unordered_map<double, double> numbers_;
};

/// Offsets into so many indices keep which bags are empty, and the others share the indices evenly.
/// Any other integers, such as a mapping, keep only their signs.
std::vector<double> evened(std::vector<double> values, double indices) {
  if (values.empty() || values.front() != 0 || !std::ranges::is_sorted(values)) {
    for (double& value : values) value = value < 0 ? -1 : value > 0 ? 1 : 0;
    return values;
  }
  std::vector<double> starts(values.begin(), std::ranges::lower_bound(values, indices));
  starts.erase(std::ranges::unique(starts).begin(), starts.end());
  for (double& value : values) {
    const auto bag = static_cast<double>(std::ranges::lower_bound(starts, value) - starts.begin());
    value = starts.empty() ? 0 : std::floor(bag * indices / static_cast<double>(starts.size()));
  }
  return values;
}

double random_like(double value, DType dtype, SplitMix& random) {
  if (!is_floating(real_dtype(dtype))) return static_cast<double>(random.between(0, 100));
  if (value == 0 || !std::isfinite(value)) return value;
  // Below 1.75, so that rounding stays below the dtype's largest value.
  return std::copysign(std::ldexp(1 + 0.75 * random.fraction(), std::ilogb(value)), value);
}

}  // namespace

Case stand_in_for(Case test_case, Numbering numbering) {
  const Case original = test_case;
  const bool is_mapped = mapped_table_of(original) != nullptr;
  if (is_mapped) test_case = rows_in_use(original).test_case;
  RowNumbers rows(test_case, numbering);
  SplitMix random(0);
  const std::vector<Parameter>& parameters = test_case.signature->parameters;
  const auto row_numbers = std::ranges::find_if(parameters, [](const Parameter& each) {
    return each.type == ParameterType::Indices && each.has_axis(Axis::Positions);
  });
  const Tensor* input =
      row_numbers == parameters.end() ? nullptr : test_case.tensor(row_numbers->name);
  const auto indices = static_cast<double>(input == nullptr ? 0 : input->count());
  for_each_tensor(test_case, [&](Tensor& tensor, std::size_t slot) {
    if (!(is_mapped ? original.tensor(slot)->file() : tensor.file())) return;
    const Parameter& parameter = parameters[slot];
    const bool numbers_rows = std::cmp_equal(slot, row_numbers - parameters.begin());
    const auto replaced = [&](std::vector<double> values) {
      if (!numbers_rows && parameter.type == ParameterType::Indices)
        return evened(std::move(values), indices);
      for (double& value : values)
        value = numbers_rows ? rows.of(value) : random_like(value, tensor.dtype(), random);
      return values;
    };
    Tensor other = tensor.with_values(replaced(tensor.values()));
    if (is_complex(tensor.dtype())) other = other.with_imaginary(replaced(tensor.imaginary()));
    tensor = std::move(other);
  });
  if (is_mapped) {
    const bool is_valid = operator_of(test_case).validity(test_case).has_results();
    auto& table = std::get<Tensor>(
        test_case.arguments[test_case.signature->slot_of(test_case.signature->skips_rows_of)]);
    table = table.with_skipped_rows(is_valid ? table.skipped_rows() : 0)
                .with_spread_rows(numbering == Numbering::FromFirstRow);
  }
  for (Case& earlier : test_case.after) earlier = stand_in_for(std::move(earlier), numbering);
  return test_case;
}

bool is_long_as_text(const Case& test_case) {
  constexpr std::size_t kLongestText = std::size_t{1} << 20;
  return cost_of(test_case).is_slow() ||
         compact_json(case_to_json(test_case)).size() > kLongestText;
}

}  // namespace bagcheck
