#include "report/html/matrix.hpp"

#include <algorithm>

namespace bagcheck::html {
namespace {

/// These are always shown. The others are collapsed.
constexpr auto kMainFeatures =
    std::to_array<std::string_view>({"op", "mode", "dtype", "sparse", "padding_idx", "max_norm",
                                     "scale_grad_by_freq", "per_sample_weights"});

/// The cases of one cell that fail the run, and those that the baseline has too.
struct Failing {
  std::string_view word = "wrong";
  std::int64_t blocking = 0;
  std::int64_t known = 0;
  /// Those of the blocking ones that an expectation matches.
  std::int64_t expected = 0;
};

Failing failing_in(const BackendReport& backend, const FeatureSpec& spec, std::size_t value) {
  const std::int64_t failed = backend.matrix.at(spec.position)[value][Grade::Failed];
  if (backend.new_matrix.empty()) return {.blocking = failed};
  const Counts& fresh = backend.new_matrix.at(spec.position)[value];
  // A case that was presumed to fail is not among the counted ones.
  const auto is_known = [](const Finding& each) { return !each.expected && !blocks(each); };
  const std::int64_t new_failed = std::ranges::any_of(backend.findings, is_known)
                                      ? fresh[Grade::Failed]
                                      : std::max(failed, fresh[Grade::Failed]);
  return {"new", new_failed + fresh[Grade::Expected],
          std::max<std::int64_t>(failed - new_failed, 0), fresh[Grade::Expected]};
}

/// The worst failure if there is one, else what most cases did.
std::string_view state_of(const Counts& counts, const Failing& failing) {
  if (failing.blocking > 0) return failing.word;
  if (failing.known > 0) return "known";
  if (counts.judged() == 0) return counts[Grade::Unsupported] > 0 ? "unsupported" : "untested";
  if (counts[Grade::Expected] > counts[Grade::Passed]) return "expected";
  return 2 * counts.fallback > counts.judged() ? "fallback" : "right";
}

Markup cell_of(const Counts& counts, const Failing& failing) {
  if (counts.total() == 0) return {R"(<td class="untested">no cases</td>)"};
  // A case that fell back is also counted under its grade.
  const std::int64_t fell_back = std::min(counts.fallback, counts[Grade::Passed]);
  const std::array<std::pair<std::string_view, std::int64_t>, 7> shares = {
      {{failing.word, failing.blocking},
       {"known", failing.known},
       {"expected", counts[Grade::Expected] - failing.expected},
       {"fallback", fell_back},
       {"right", counts[Grade::Passed] - fell_back},
       {"unsupported", counts[Grade::Unsupported]},
       {"unspecified", counts[Grade::Unspecified]}}};
  const std::string_view state = state_of(counts, failing);
  std::string title;
  Markup bar;
  std::int64_t in_state = 0;
  for (const auto& [word, count] : shares) {
    if (count <= 0) continue;
    title += fmt::format("{}{} {}", title.empty() ? "" : ", ", count, word);
    bar += markup(R"(<i class="{}" style="flex:{}"></i>)", word, count);
    if (word == state) in_state = count;
  }
  return markup(
      R"(<td class="{0}" title="{1}"><b>{0}</b> <small>{2}/{3}</small><span class="bar">{4}</span></td>)",
      state, title, in_state, counts.total(), bar);
}

Markup rows_of(const Report& report, const FeatureSpec& spec) {
  Markup rows;
  const bool is_flag = spec.type == FeatureType::Flag;
  // A flag has one row, for the cases in which it is on.
  for (std::size_t value = is_flag ? 1 : 0; value < spec.values.size(); ++value) {
    Markup cells;
    std::int64_t cases = 0;
    for (const BackendReport& backend : report.backends) {
      const Counts& counts = backend.matrix.at(spec.position)[value];
      cells += cell_of(counts, failing_in(backend, spec, value));
      cases += counts.total();
    }
    const Markup name = is_flag ? markup("{}", spec.name)
                                : markup("<span>{}</span> {}", spec.name, spec.values[value]);
    if (cases > 0) rows += markup("<tr><th scope=\"row\">{}</th>{}</tr>\n", name, cells);
  }
  return rows;
}

}  // namespace

Markup feature_matrix(const Report& report, FeatureSet set) {
  Markup bodies;
  for (const FeatureSpec& spec : feature_specs()) {
    const bool is_main = std::ranges::count(kMainFeatures, spec.name) > 0;
    if (is_main != (set == FeatureSet::Main)) continue;
    const Markup rows = rows_of(report, spec);
    if (!rows.text.empty()) bodies += markup("<tbody>\n{}</tbody>\n", rows);
  }
  const Markup names = markup_of_each(
      report.backends, [](const auto& each) { return markup("<th>{}</th>", each.name); });
  return markup(
      "<div class=\"scroll\"><table "
      "class=\"matrix\"><thead><tr><th>Feature</th>{}</tr></thead>\n{}</table></div>\n",
      names, bodies);
}

}  // namespace bagcheck::html
