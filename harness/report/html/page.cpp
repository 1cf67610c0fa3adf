#include <algorithm>
#include <set>

#include "report/formats.hpp"
#include "report/html/finding_card.hpp"
#include "report/html/matrix.hpp"
#include "report/html/timing_plot.hpp"
#include "report/wording.hpp"
#include "support/resources.hpp"

namespace bagcheck {
namespace html {
namespace {

Markup counts_row(const BackendReport& backend) {
  Markup cells;
  for (std::size_t grade = 0; const std::string_view name : names_of<Grade>()) {
    const std::int64_t count = backend.counts.by_grade.at(grade++);
    cells += markup(R"(<td class="{}">{}</td>)", count > 0 ? name : "zero", count);
  }
  return markup("<tr><th scope=\"row\">{} <small>{}</small></th><td>{}</td>{}</tr>\n", backend.name,
                markup_if_any("torch {}", torch_version_of(backend)), backend.counts.total(),
                cells);
}

template <typename Range, typename Words>
Markup list_of(std::string_view heading, const Range& items, Words words) {
  const Markup lines = markup_of_each(
      items, [&](const auto& item) { return markup("<li>{}</li>", std::invoke(words, item)); });
  return only_if(!items.empty(),
                 markup("{}<ul>{}</ul>\n", markup_if_any("<h4>{}</h4>", heading), lines));
}

Markup coverage_of(const Report& report) {
  if (!report.coverage) return {};
  if (report.coverage->holes.empty())
    return markup("  <p class=\"quiet\">{}</p>\n", coverage_text(report));
  return markup("  <details><summary>{}</summary><p>Among those left out:</p>{}</details>\n",
                coverage_text(report), list_of("", report.coverage->holes, std::identity()));
}

Markup article_on(const BackendReport& backend) {
  const auto pair_words = [](const auto& pair) { return pair.first + ": " + pair.second; };
  return markup(
      "<article><h3>{}</h3>\n{}{}<details><summary>Environment and disputed "
      "cases</summary>\n{}{}</details></article>\n",
      backend.name, list_of("Fallbacks", backend.fallback_rules, &FallbackRule::words),
      list_of("Notes", notes_of(backend), std::identity()),
      list_of("Environment", backend.environment, pair_words),
      list_of("Disputed cases", backend.disputed, pair_words));
}

std::string_view page_file(std::string_view extension) {
  return resource(fmt::format("harness/report/html/page.{}", extension)).value();
}

}  // namespace
}  // namespace html

std::string html_report(const Report& report) {
  using namespace html;
  Markup alerts = markup_of_each(errors_of(report), [](const auto& each) {
    return markup("<pre class=\"alert\">{}</pre>\n", each);
  });
  Markup backend_options;
  Markup failing;
  Markup known;
  Markup timings;
  std::set<Kind> kinds;
  bool has_baseline = false;
  for (std::size_t index = 0; const BackendReport& backend : report.backends) {
    for (const OtherFailure& failure : other_failures_of(backend))
      alerts += markup("<p class=\"alert\"><b>{}</b> {}</p>\n", backend.name, failure.text);
    for (const Finding& finding : backend.findings) {
      (blocks(finding) ? failing : known) += finding_card(backend, index, finding);
      kinds.insert(finding.symptom.kind);
    }
    backend_options += markup(R"(<option value="{}">{}</option>)", index++, backend.name);
    if (backend.timings) timings += timing_section(*backend.timings);
    has_baseline |= !backend.new_matrix.empty();
  }
  using fmt::arg;
  return fmt::format(
      fmt::runtime(page_file("html")), arg("style", page_file("css")),
      arg("script", page_file("js")), arg("verdict", name_of(report.verdict)),
      arg("outcome", xml_escaped(outcome_line(report))), arg("run", xml_escaped(run_line(report))),
      arg("alerts", alerts.text), arg("timings", timings.text),
      arg("counts", markup_of_each(report.backends, counts_row).text),
      arg("coverage", coverage_of(report).text), arg("backend_options", backend_options.text),
      arg("kind_options",
          markup_of_each(kinds,
                         [](Kind kind) { return markup("<option>{}</option>", name_of(kind)); })
              .text),
      arg("findings", kinds.empty() ? "<p class=\"quiet\">None.</p>\n" : failing.text + known.text),
      arg("failing_states", has_baseline
                                ? R"(<span class="new">new</span> <span class="known">known</span>)"
                                : R"(<span class="wrong">wrong</span>)"),
      arg("main_features", feature_matrix(report, FeatureSet::Main).text),
      arg("other_features", feature_matrix(report, FeatureSet::Other).text),
      arg("backends", markup_of_each(report.backends, article_on).text));
}

}  // namespace bagcheck
