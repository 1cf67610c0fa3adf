#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/outcome.hpp"
#include "numerics/bounds.hpp"
#include "query/common_features.hpp"

namespace bagcheck {

/// What a right backend does with a case.
enum class Requirement {
  Compute,
  ComputeOrRefuse,  ///< The meaning is clear, but PyTorch does not implement it.
  Refuse,
  Open,     ///< The definition says nothing.
  Disputed  ///< Nor does it here, and PyTorch's own kernels may corrupt memory.
};

/// The rule of PyTorch that a case breaks: an enumerator of the operator's own enum of rules.
class BrokenRule {
 public:
  BrokenRule() = default;
  template <typename Rule>
    requires std::is_enum_v<Rule>
  constexpr BrokenRule(Rule rule) : name_(name_of(rule)) {}

  std::string_view name() const { return name_; }
  bool operator==(const BrokenRule&) const = default;

 private:
  std::string_view name_ = "none";
};

/// Whether a case is valid, and if not, why.
struct Validity {
  Requirement requirement = Requirement::Compute;
  BrokenRule broken_rule{};
  std::string_view reason;
  /// Only the values of a tensor show what is wrong, so a device without values cannot know.
  bool by_values = false;

  /// Whether a case of this validity tests the same thing as the one that it was derived from.
  bool is_same_kind_as(const Validity& original) const {
    if (requirement == Requirement::Compute && original.has_results()) return true;
    return requirement == original.requirement && broken_rule == original.broken_rule &&
           reason == original.reason;
  }

  bool has_results() const {
    return requirement == Requirement::Compute || requirement == Requirement::ComputeOrRefuse;
  }
};

/// Elements of which a tie leaves only the sum fixed. A group of one confines an element to a
/// range.
struct TieGroup {
  std::vector<std::int64_t> elements;
  double total = 0;
  double tolerance = 0;
};

/// The largest sum that a kernel, right or wrong, is likely to form for one element of a result.
struct SumSize {
  double terms = 1;
  double largest_term = 0;
};

struct OracleTensor {
  static OracleTensor zeros(ResultName name, DType dtype, const Shape& shape) {
    return {name, dtype, shape,
            std::vector<double>(static_cast<std::size_t>(element_count(shape)))};
  }

  ResultName name;
  DType dtype = DType::Float32;
  Shape shape;
  std::vector<double> values;
  /// For each element, how far a right value may be off. Empty if all are exact.
  std::vector<double> tolerance;
  std::vector<TieGroup> tie_groups;
  bool sparse = false;
  /// The elements are copies, so that a zero keeps its sign.
  bool copied = false;
  SumSize sums{};
  /// Although it is `sparse`, the same values in dense form are right too.
  bool may_be_dense = false;
  /// The part of each tolerance that is the choice among rows that tie. Empty if none do.
  std::vector<double> tie_spread{};

  double tie_spread_at(std::size_t flat) const {
    return flat < tie_spread.size() ? tie_spread[flat] : 0;
  }
  void add_tie_spread(std::size_t flat, double spread) {
    if (spread == 0) return;
    tie_spread.resize(values.size());
    tie_spread[flat] += spread;
  }

  double tolerance_at(std::size_t flat) const { return tolerance.empty() ? 0 : tolerance[flat]; }
  void set(std::size_t flat, double value, double allowed) {
    values[flat] = value;
    if (allowed == 0 && tolerance.empty()) return;
    tolerance.resize(values.size());
    tolerance[flat] = allowed;
  }
  /// Where the terms are too many for a tolerance, the element still has a range.
  void set(std::size_t flat, const Sum& sum, const TermModel& model, const Arithmetic& arithmetic) {
    const double allowed = tolerance_of(sum, model, arithmetic);
    set(flat, sum.value, allowed);
    if (allowed == kUnspecified) confine(flat, range_of(sum, model, arithmetic));
  }
  void confine(std::size_t flat, const std::optional<Range>& range) {
    if (!range) return;
    tie_groups.push_back({{static_cast<std::int64_t>(flat)},
                          (range->highest + range->lowest) / 2,
                          (range->highest - range->lowest) / 2});
  }
  /// How far rounding may move an element that is wrong. Its own tolerance is too little: that is 0
  /// where a right kernel adds nothing, and a wrong one may add a lot. The choice among rows that
  /// tie is no rounding, and would hide a change of all the other elements.
  double rounding_of_wrong(std::size_t flat, double actual) const {
    const double own = tolerance_at(flat) - tie_spread_at(flat);
    return (std::isfinite(own) ? own : 0) + rounding_of_wrong_sum(actual);
  }
  /// Not a bound, as what a wrong kernel adds is unknown, but well above the usual error.
  double rounding_of_wrong_sum(double actual) const {
    if (!is_floating(real_dtype(dtype))) return 0;
    const FloatFormat format = format_of(real_dtype(dtype));
    return format.unit_roundoff * (format.smallest_normal + sums.terms * sums.largest_term +
                                   (1 + std::sqrt(sums.terms)) * std::abs(actual));
  }
  bool has_unspecified() const { return std::ranges::count(tolerance, kUnspecified) > 0; }
};

/// The oracle's answer. An input that is not among the results must stay as it was.
struct OracleResult {
  Validity validity;
  std::vector<OracleTensor> results;

  const OracleTensor* find(const ResultName& name) const {
    const auto found = std::ranges::find(results, name, &OracleTensor::name);
    return found == results.end() ? nullptr : &*found;
  }
};

}  // namespace bagcheck
