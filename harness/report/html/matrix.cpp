#include <fmt/format.h>

#include <algorithm>

#include "report/html/parts.hpp"

namespace bagcheck::html {
namespace {

/// The features that everyone thinks of; the others are folded away.
constexpr std::array<std::string_view, 8> kMainFeatures = {"op",
                                                           "mode",
                                                           "dtype",
                                                           "sparse",
                                                           "padding_idx",
                                                           "max_norm",
                                                           "scale_grad_by_freq",
                                                           "per_sample_weights"};

/// The one word for a cell: "wrong" if any case is, else what most cases did.
std::string_view state_of(const Counts& counts) {
  if (counts[Grade::Failed] > 0) return "wrong";
  if (counts.judged() == 0) return counts[Grade::Unsupported] > 0 ? "unsupported" : "untested";
  if (counts[Grade::Expected] > counts[Grade::Passed]) return "expected";
  return 2 * counts.fallback > counts.judged() ? "fallback" : "right";
}

std::string matrix_cell(const Counts& counts) {
  if (counts.total() == 0) return R"(<td class="untested">no cases</td>)";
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
  std::string bar;
  std::string title;
  std::int64_t named = 0;
  for (const auto& [word, count] : shares) {
    if (count == 0) continue;
    bar += fmt::format(R"(<i class="{}" style="flex:{}"></i>)", word, count);
    title += fmt::format("{}{} {}", title.empty() ? "" : ", ", count, word);
    if (word == state) named = count;
  }
  return fmt::format(
      R"(<td class="{0}" title="{1}"><b>{0}</b> <small>{2}/{3}</small><span class="bar">{4}</span></td>)",
      state, title, named, counts.total(), bar);
}

std::string matrix_rows(const Report& report, const FeatureSpec& spec) {
  std::string rows;
  // That a flag is off says little.
  for (std::size_t value = spec.type == FeatureType::Flag ? 1 : 0; value < spec.values.size();
       ++value) {
    std::string cells;
    std::int64_t cases = 0;
    for (const BackendReport& backend : report.backends) {
      const Counts& counts = backend.matrix.at(spec.position)[value];
      cells += matrix_cell(counts);
      cases += counts.total();
    }
    if (cases == 0) continue;
    const std::string label =
        spec.type == FeatureType::Flag
            ? std::string(spec.name)
            : fmt::format("<span>{}</span> {}", spec.name, spec.values[value]);
    rows += fmt::format("<tr><th scope=\"row\">{}</th>{}</tr>\n", label, cells);
  }
  return rows.empty() ? rows : "<tbody>\n" + rows + "</tbody>\n";
}

std::string matrix_table(const Report& report, bool main_features) {
  std::string text = R"(<div class="scroll"><table class="matrix"><thead><tr><th>Feature</th>)";
  for (const BackendReport& backend : report.backends) {
    text += fmt::format("<th>{}</th>", escaped(backend.name));
  }
  text += "</tr></thead>\n";
  for (const FeatureSpec& spec : feature_specs()) {
    if ((std::ranges::count(kMainFeatures, spec.name) > 0) == main_features) {
      text += matrix_rows(report, spec);
    }
  }
  return text + "</table></div>\n";
}

}  // namespace

std::string feature_matrix(const Report& report) {
  return matrix_table(report, true) +
         "<details><summary>Layouts, values, invalid input and the other features</summary>" +
         matrix_table(report, false) + "</details>\n";
}

}  // namespace bagcheck::html
