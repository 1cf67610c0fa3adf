#include <fmt/format.h>

#include <set>

#include "report/digest.hpp"
#include "report/formats.hpp"
#include "report/html/parts.hpp"
#include "support/resources.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace html {
namespace {

std::string_view asset(const std::string& name) { return *resource("harness/report/html/" + name); }

std::string alerts(const Report& report) {
  std::string text;
  for (const std::string& error : errors_of(report)) {
    text += fmt::format("<pre class=\"alert\">{}</pre>\n", escaped(error));
  }
  for (const BackendReport& backend : report.backends) {
    for (const Complaint& complaint : complaints_about(backend)) {
      text += fmt::format("<p class=\"alert\"><b>{}</b> {}</p>\n", escaped(backend.name),
                          escaped(complaint.text));
    }
  }
  return text;
}

std::string count_rows(const Report& report) {
  std::string rows;
  for (const BackendReport& backend : report.backends) {
    const Counts& counts = backend.counts;
    const std::string torch = torch_version_of(backend);
    rows += fmt::format(R"(<tr><th scope="row">{} <small>{}</small></th><td>{}</td>)",
                        escaped(backend.name), torch.empty() ? "" : "torch " + escaped(torch),
                        counts.total());
    for (std::size_t grade = 0; grade < counts.by_grade.size(); ++grade) {
      const std::int64_t count = counts.by_grade.at(grade);
      rows += fmt::format(R"(<td class="{}">{}</td>)",
                          count == 0 ? "zero" : name_of(static_cast<Grade>(grade)), count);
    }
    rows += "</tr>\n";
  }
  return rows;
}

std::string coverage_part(const std::optional<Coverage>& coverage) {
  if (!coverage) return "";
  const std::string line = "Covered " + coverage_words(*coverage);
  if (coverage->holes.empty()) return "<p class=\"quiet\">" + line + "</p>";
  std::string holes;
  for (const std::string& hole : coverage->holes) holes += "<li>" + escaped(hole) + "</li>\n";
  return fmt::format(
      "<details><summary>{}</summary><p>Among those left out:</p><ul>{}</ul></details>", line,
      holes);
}

std::string filter_options(const Report& report) {
  std::string backends;
  std::set<Kind> found;
  for (std::size_t index = 0; index < report.backends.size(); ++index) {
    const BackendReport& backend = report.backends[index];
    backends += fmt::format(R"(<option value="{}">{}</option>)", index, escaped(backend.name));
    for (const Finding& finding : backend.findings) found.insert(finding.symptom.kind);
  }
  std::string kinds;
  for (const Kind kind : found) kinds += fmt::format("<option>{}</option>", name_of(kind));
  return fmt::format(
      R"(<select name="backend" aria-label="Backend"><option value="">All backends</option>{}</select>
<select name="kind" aria-label="Kind"><option value="">All kinds</option>{}</select>)",
      backends, kinds);
}

/// Those that fail the run come first.
std::string finding_cards(const Report& report) {
  std::string blocking;
  std::string known;
  for (std::size_t index = 0; index < report.backends.size(); ++index) {
    const BackendReport& backend = report.backends[index];
    for (const Finding& finding : backend.findings) {
      (blocks(finding) ? blocking : known) += finding_card(backend, index, finding);
    }
  }
  return blocking.empty() && known.empty() ? "<p class=\"quiet\">None.</p>" : blocking + known;
}

std::string titled_list(std::string_view title, const std::vector<std::string>& lines) {
  if (lines.empty()) return "";
  std::string items;
  for (const std::string& line : lines) items += "<li>" + escaped(line) + "</li>\n";
  return fmt::format("<h4>{}</h4><ul>\n{}</ul>\n", title, items);
}

std::vector<std::string> pair_lines(const std::map<std::string, std::string>& pairs) {
  std::vector<std::string> lines;
  lines.reserve(pairs.size());
  for (const auto& [name, value] : pairs) lines.push_back(fmt::format("{}: {}", name, value));
  return lines;
}

std::string backend_cards(const Report& report) {
  std::string text;
  for (const BackendReport& backend : report.backends) {
    std::vector<std::string> rules;
    rules.reserve(backend.fallback_rules.size());
    for (const FallbackRule& rule : backend.fallback_rules) rules.push_back(rule.words());
    text += fmt::format(
        "<article><h3>{}</h3>\n{}{}<details><summary>Environment and disputed cases</summary>{}{}"
        "</details></article>\n",
        escaped(backend.name), titled_list("Fallbacks", rules),
        titled_list("Notes", remarks_on(backend)),
        titled_list("Environment", pair_lines(backend.environment)),
        titled_list("Disputed cases", pair_lines(backend.disputed)));
  }
  return text;
}

}  // namespace

std::string escaped(std::string_view text) {
  constexpr std::string_view kMarkup = "&<>\"'";
  constexpr std::array<std::string_view, 5> kEntities = {"&amp;", "&lt;", "&gt;", "&quot;",
                                                         "&#39;"};
  std::string safe;
  for (const char letter : printable(text)) {
    const std::size_t at = kMarkup.find(letter);
    safe += at == std::string_view::npos ? std::string_view(&letter, 1) : kEntities.at(at);
  }
  return safe;
}

}  // namespace html

std::string html_report(const Report& report) {
  return fmt::format(
      fmt::runtime(html::asset("page.html")), fmt::arg("style", html::asset("page.css")),
      fmt::arg("script", html::asset("page.js")), fmt::arg("verdict", name_of(report.verdict)),
      fmt::arg("outcome", outcome_line(report)), fmt::arg("run", html::escaped(run_line(report))),
      fmt::arg("alerts", html::alerts(report)), fmt::arg("counts", html::count_rows(report)),
      fmt::arg("coverage", html::coverage_part(report.coverage)),
      fmt::arg("filters", html::filter_options(report)),
      fmt::arg("findings", html::finding_cards(report)),
      fmt::arg("matrix", html::feature_matrix(report)),
      fmt::arg("backends", html::backend_cards(report)));
}

}  // namespace bagcheck
