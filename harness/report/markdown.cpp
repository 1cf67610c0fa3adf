#include <fmt/format.h>

#include "report/formats.hpp"
#include "report/side_by_side.hpp"
#include "report/template_data.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace markdown {
namespace {

// A job summary may have 1 MiB at most.
constexpr std::size_t kDetailedFindings = 20;
constexpr std::size_t kListedLines = 100;
constexpr std::size_t kLongestBlock = 8000;
/// Room for the longest error beside the elements.
constexpr std::size_t kLongestEvidence = 30'000;

/// One line in which no character is markup.
std::string escaped(std::string_view text) {
  constexpr std::string_view kMarkup = "\\`*_[]<>|&~#$!@";
  std::string line;
  for (const char letter : shortened(trimmed(text), 400)) {
    if (kMarkup.find(letter) != std::string_view::npos) line += '\\';
    line += letter;
  }
  return line;
}

/// The fence is longer than any run of backticks inside.
TextFilter code_block(std::string_view language, std::size_t longest) {
  return [=](std::string_view text) {
    const std::string content = printable(text.substr(0, longest));
    std::string fence = "```";
    while (content.find(fence) != std::string::npos) fence += '`';
    return fmt::format("{0}{1}\n{2}{3}{0}", fence, language, content,
                       content.ends_with('\n') ? "" : "\n");
  };
}

/// Adds to the data of summary_list.md.tmpl.
void add_line(Json& list, const BackendReport& backend, std::string_view text) {
  const std::size_t size = list.is_null() ? 1 : list["size"].get<std::size_t>() + 1;
  if (size <= kListedLines) list["lines"].push_back({{"backend", backend.name}, {"text", text}});
  list["size"] = size;
  list["more"] = size - list["lines"].size();
}

Json details_of(const BackendReport& backend, const Finding& finding) {
  Json data = finding_data(backend, finding);
  data["evidence"] = side_by_side(finding.evidence, false);
  if (finding.repro.size() > kLongestBlock) {
    data["repro"] = "bagcheck repro REPORT.json --finding " + shell_word(finding.id);
  }
  return data;
}

Json data_of(const Report& report) {
  constexpr std::array<std::string_view, 3> kTitles = {"✅ PASS", "❌ FAIL", "⚠️ ERROR"};
  Json findings;
  Json failures;
  Json known;
  Json fallbacks;
  Json notes;
  for (const BackendReport& backend : report.backends) {
    for (const Finding& finding : backend.findings) {
      if (!blocks(finding)) {
        add_line(known, backend,
                 fmt::format("{} ({}, {}) {}", finding.summary(), status_of(finding),
                             counted(finding.count, "case"), finding.reason));
      } else if (findings.size() < kDetailedFindings) {
        findings.push_back(details_of(backend, finding));
      } else {
        add_line(failures, backend, finding.summary());
      }
    }
    for (const OtherFailure& failure : other_failures_of(backend)) {
      add_line(failures, backend, failure.text);
    }
    for (const FallbackRule& rule : backend.fallback_rules) {
      add_line(fallbacks, backend, rule.words());
    }
    for (const std::string& note : notes_of(backend)) add_line(notes, backend, note);
  }
  Json data = report_data(report);
  data.update({{"title", kTitles.at(static_cast<std::size_t>(report.verdict))},
               {"findings", findings},
               {"failures", failures},
               {"known_findings", known},
               {"fallbacks", fallbacks},
               {"notes", notes}});
  return data;
}

}  // namespace
}  // namespace markdown

std::string markdown_report(const Report& report) {
  using namespace markdown;
  return render("summary.md", data_of(report),
                {escaped,
                 {{"sh_block", code_block("sh", kLongestBlock)},
                  {"text_block", code_block("text", kLongestBlock)},
                  {"long_text_block", code_block("text", kLongestEvidence)}}});
}

}  // namespace bagcheck
