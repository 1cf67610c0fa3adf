#include <fmt/ranges.h>

#include "report/formats.hpp"
#include "report/side_by_side.hpp"
#include "report/timing_table.hpp"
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
std::string code_block(std::string_view language, std::string_view text,
                       std::size_t longest = kLongestBlock) {
  const std::string content = printable(text.substr(0, longest));
  std::string fence = "```";
  while (content.find(fence) != std::string::npos) fence += '`';
  return fmt::format("{0}{1}\n{2}{3}{0}\n\n", fence, language, content,
                     content.ends_with('\n') ? "" : "\n");
}

class List {
 public:
  void add(const BackendReport& backend, std::string_view text) {
    if (++size_ <= kListedLines)
      lines_ += fmt::format("- On {}: {}\n", escaped(backend.name), escaped(text));
  }
  std::string section(std::string_view heading) const {
    return size_ == 0 ? "" : fmt::format("### {}\n\n{}\n", heading, lines());
  }
  std::string collapsed(std::string_view heading) const {
    if (size_ == 0) return "";
    return fmt::format("<details><summary>{} ({})</summary>\n\n{}\n</details>\n\n", heading, size_,
                       lines());
  }

 private:
  std::string lines() const {
    return size_ > kListedLines ? fmt::format("{}- and {} more\n", lines_, size_ - kListedLines)
                                : lines_;
  }

  std::string lines_;
  std::size_t size_ = 0;
};

std::string details_of(const BackendReport& backend, const Finding& finding) {
  const std::string repro = finding.repro.size() > kLongestBlock
                                ? "bagcheck repro REPORT.json --finding " + shell_word(finding.id)
                                : finding.repro;
  std::string text =
      fmt::format("### {} {}: {}\n\nIn {}: {}\n\n{}",
                  finding.fix                      ? "Fixed on"
                  : finding.is_new.value_or(false) ? "New on"
                                                   : "On",
                  escaped(backend.name), escaped(finding.summary()), counted(finding.count, "case"),
                  escaped(finding.detail), code_block("sh", repro));
  if (!finding.accept.empty())
    text += "To accept it, record again:\n\n" + code_block("sh", finding.accept);
  text += "<details><summary>Expected beside actual</summary>\n\n" +
          code_block("text", side_by_side(finding.evidence, false), kLongestEvidence);
  if (!finding.log.empty())
    text += "The runner's last output:\n\n" + code_block("text", finding.log);
  return text + "</details>\n\n";
}

std::string table_of(const Timings& timings) {
  const auto line = [](TableRow cells) {
    for (std::string& cell : cells) cell = escaped(cell);
    return fmt::format("| {} |\n", fmt::join(cells, " | "));
  };
  const TableRow headings = timing_headings(timings);
  std::string text = "### Timings\n\n" + line(headings) + "|---|";
  for (std::size_t column = 1; column < headings.size(); ++column) text += "--:|";
  text += '\n';
  for (const Timing* each : shown_timings(timings, TimingRows::Telling))
    text += line(timing_cells(timings, *each));
  return text + '\n';
}

std::string overview_of(const Report& report) {
  constexpr std::array<std::string_view, 3> kTitles = {"✅ PASS", "❌ FAIL", "⚠️ ERROR"};
  std::string text = fmt::format("## bagcheck: {}\n\n{}; {}\n\n",
                                 kTitles.at(static_cast<std::size_t>(report.verdict)),
                                 escaped(outcome_line(report)), escaped(run_line(report)));
  for (const std::string& error : errors_of(report)) text += code_block("text", error);
  text +=
      "| Backend | torch | Total | Passed | Failed | Expected | Unsupported | Unspecified |\n"
      "|---|---|--:|--:|--:|--:|--:|--:|\n";
  for (const BackendReport& backend : report.backends) {
    text += fmt::format("| {} | {} | {} | {} |\n", escaped(backend.name),
                        escaped(torch_version_of(backend)), backend.counts.total(),
                        fmt::join(backend.counts.by_grade, " | "));
  }
  return text + (report.coverage ? "\n" + escaped(coverage_text(report)) + ".\n\n" : "\n");
}

}  // namespace
}  // namespace markdown

std::string markdown_report(const Report& report) {
  using namespace markdown;
  std::string text = overview_of(report);
  std::size_t detailed = 0;
  List failures, known, fallbacks, notes;
  for (const BackendReport& backend : report.backends) {
    for (const Finding& finding : backend.findings) {
      if (!blocks(finding)) {
        known.add(backend, fmt::format("{} ({}, {}) {}", finding.summary(), status_of(finding),
                                       counted(finding.count, "case"), finding.reason));
      } else if (++detailed <= kDetailedFindings) {
        text += details_of(backend, finding);
      } else {
        failures.add(backend, finding.summary());
      }
    }
    if (backend.timings) text += table_of(*backend.timings);
    for (const OtherFailure& failure : other_failures_of(backend))
      failures.add(backend, failure.text);
    for (const FallbackRule& rule : backend.fallback_rules) fallbacks.add(backend, rule.words());
    for (const std::string& note : notes_of(backend)) notes.add(backend, note);
  }
  return text + failures.section("Other failures") + notes.section("Notes") +
         known.collapsed("Known findings") + fallbacks.collapsed("Fallbacks");
}

}  // namespace bagcheck
