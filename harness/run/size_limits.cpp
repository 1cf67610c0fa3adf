#include "run/size_limits.hpp"

#include "ops/case_features.hpp"
#include "ops/lookup/feature_specs.hpp"
#include "plan/plainest_case.hpp"
#include "query/condition_json.hpp"
#include "shrink/resize.hpp"

namespace bagcheck {
namespace {

/// Tiles and vectors divide it.
constexpr std::int64_t kRoundSize = 64;
constexpr auto kLimitedSizes =
    std::to_array<Feature>({feature::kRows, feature::kColumns, feature::kIndices, feature::kBags});
constexpr std::int64_t kLargestTried = 70'000;

/// The size that a feature names, and no other but for the indices that new bags need.
Case with_size(const Case& test_case, Feature size, std::int64_t value) {
  if (const auto bounds = bag_bounds(test_case); bounds && size == feature::kBags)
    return with_even_bags(test_case, value, std::min(value, bounds->back()));
  if (const auto bounds = bag_bounds(test_case); bounds && size == feature::kIndices)
    return with_even_bags(test_case, std::clamp<std::int64_t>(value, 1, std::ssize(*bounds) - 1),
                          value);
  const Axis axis = size == feature::kRows      ? Axis::Rows
                    : size == feature::kColumns ? Axis::Columns
                                                : Axis::Positions;
  return resized(test_case, *extent_along(test_case, axis), value);
}

class SizeProber {
 public:
  SizeProber(Condition kind, Case working, const ErrorOf& error_of)
      : kind_(std::move(kind)), working_(std::move(working)), error_of_(error_of) {}

  std::vector<Refusal> run() && {
    const std::int64_t step = probe_alignment();
    for (const Feature size : kLimitedSizes) {
      if (features_of(working_)[size] == kAbsent) continue;
      probe_largest(size, size == feature::kColumns ? step : 1);
      // For a function, an error on a small batch is more likely a bug than a limit.
      if (working_.call == kPreparedCall && (size == feature::kIndices || size == feature::kBags))
        probe_smallest(size);
    }
    return std::move(refusals_);
  }

 private:
  std::optional<std::string> error_at(Feature size, std::int64_t value) const {
    const Case test_case = with_size(working_, size, value);
    const auto explains = [&](const Refusal& each) {
      return each.when.matches(features_of(test_case));
    };
    return std::ranges::any_of(refusals_, explains) ? std::nullopt : error_of_(test_case);
  }

  void draft(const Term& term, const std::string& error) {
    refusals_.push_back({both(kind_, {term}), error});
  }

  /// What widths must be a multiple of.
  std::int64_t probe_alignment() {
    std::int64_t step = 1;
    std::optional<std::string> error;
    for (; step < kRoundSize; step *= 2) {
      const auto own = error_at(feature::kColumns, kRoundSize - step);
      if (!own) break;
      error = own;
    }
    if (error) draft({feature_named("columns_alignment"), 0, 0, step - 1}, *error);
    return step;
  }

  void probe_largest(Feature size, std::int64_t step) {
    std::int64_t works = kRoundSize / step;
    std::int64_t raises = kLargestTried / step;
    const auto error = error_at(size, raises * step);
    while (error && raises - works > 1) {
      const std::int64_t middle = (works + raises) / 2;
      (error_at(size, middle * step) ? raises : works) = middle;
    }
    if (error) draft({size, 0, works * step + 1}, *error);
  }

  void probe_smallest(Feature size) {
    std::int64_t works = 0;
    std::optional<std::string> error;
    for (; works < kRoundSize; ++works) {
      const auto own = error_at(size, works);
      if (!own) break;
      error = own;
    }
    if (error) draft({size, 0, 0, works - 1}, *error);
  }

  Condition kind_;
  Case working_;
  const ErrorOf& error_of_;
  std::vector<Refusal> refusals_;
};

}  // namespace

std::vector<Refusal> size_limits(const Condition& kind, const std::vector<Condition>& excluded,
                                 const ErrorOf& error_of) {
  for (const char* options :
       {"dtype=float32", "dtype=float16", "dtype=bfloat16", "index_dtype=int32"}) {
    const Condition plain =
        parse_filter(std::string(options) + ",input_rank=1,transform=none", "options");
    std::optional<Case> test_case = plainest_case(both(kind, plain), std::nullopt, excluded);
    if (!test_case) continue;
    for (const Feature size : kLimitedSizes) {
      if (features_of(*test_case)[size] != kAbsent)
        test_case = with_size(*test_case, size, kRoundSize);
    }
    if (!error_of(*test_case)) return SizeProber(kind, *std::move(test_case), error_of).run();
  }
  return {};
}

}  // namespace bagcheck
