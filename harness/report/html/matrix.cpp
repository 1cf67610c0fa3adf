#include "report/html/matrix.hpp"

#include <algorithm>

namespace bagcheck::html {
namespace {

/// These are always shown. The others are collapsed.
constexpr auto kMainFeatures =
    std::to_array<std::string_view>({"op", "mode", "dtype", "sparse", "padding_idx", "max_norm",
                                     "scale_grad_by_freq", "per_sample_weights"});

/// "wrong" if any case failed, else what most cases did.
std::string_view state_of(const Counts& counts) {
  if (counts[Grade::Failed] > 0) return "wrong";
  if (counts.judged() == 0) return counts[Grade::Unsupported] > 0 ? "unsupported" : "untested";
  if (counts[Grade::Expected] > counts[Grade::Passed]) return "expected";
  return 2 * counts.fallback > counts.judged() ? "fallback" : "right";
}

Json cell_data(const Counts& counts) {
  // A case that fell back is also counted under its grade.
  const std::int64_t fell_back = std::min(counts.fallback, counts[Grade::Passed]);
  const std::array<std::pair<std::string_view, std::int64_t>, 6> shares = {
      {{"wrong", counts[Grade::Failed]},
       {"expected", counts[Grade::Expected]},
       {"fallback", fell_back},
       {"right", counts[Grade::Passed] - fell_back},
       {"unsupported", counts[Grade::Unsupported]},
       {"unspecified", counts[Grade::Unspecified]}}};
  const std::string_view state = state_of(counts);
  Json cell = {{"state", state}, {"count", 0}, {"total", counts.total()}};
  for (const auto& [word, count] : shares) {
    if (count == 0) continue;
    const bool first = !cell.contains("shares");
    cell["shares"].push_back({{"state", word}, {"count", count}, {"first", first}});
    if (word == state) cell["count"] = count;
  }
  return cell;
}

Json rows_data(const Report& report, const FeatureSpec& spec) {
  Json rows;
  const bool is_flag = spec.type == FeatureType::Flag;
  // A flag has one row, for the cases in which it is on.
  for (std::size_t value = is_flag ? 1 : 0; value < spec.values.size(); ++value) {
    Json cells;
    std::int64_t cases = 0;
    for (const BackendReport& backend : report.backends) {
      const Counts& counts = backend.matrix.at(spec.position)[value];
      cells.push_back(cell_data(counts));
      cases += counts.total();
    }
    if (cases > 0) rows.push_back({{"value", is_flag ? "" : spec.values[value]}, {"cells", cells}});
  }
  return rows;
}

}  // namespace

Json matrix_data(const Report& report, FeatureSet set) {
  Json features = Json::array();
  for (const FeatureSpec& spec : feature_specs()) {
    const bool is_main = std::ranges::count(kMainFeatures, spec.name) > 0;
    if (is_main != (set == FeatureSet::Main)) continue;
    const Json rows = rows_data(report, spec);
    if (!rows.empty()) features.push_back({{"feature", spec.name}, {"rows", rows}});
  }
  return {{"features", features}};
}

}  // namespace bagcheck::html
