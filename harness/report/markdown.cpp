#include <fmt/format.h>

#include <algorithm>

#include "report/digest.hpp"
#include "report/formats.hpp"
#include "report/side_by_side.hpp"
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
std::string plain(std::string_view text) {
  constexpr std::string_view kMarkup = "\\`*_[]<>|&~#$!@";
  std::string line;
  for (const char letter : shortened(trimmed(text), 400)) {
    if (kMarkup.find(letter) != std::string_view::npos) line += '\\';
    line += letter;
  }
  return line;
}

/// The fence is longer than any run of backticks inside.
std::string fenced(std::string_view text, std::string_view language,
                   std::size_t longest = kLongestBlock) {
  const std::string content = printable(text.substr(0, longest));
  std::string fence = "```";
  while (content.find(fence) != std::string::npos) fence += '`';
  return fmt::format("{0}{1}\n{2}{3}{0}\n\n", fence, language, content,
                     content.ends_with('\n') ? "" : "\n");
}

std::string counts_table(const Report& report) {
  std::string text =
      "| Backend | torch | Total | Passed | Failed | Expected | Unsupported | Unspecified |\n"
      "|---|---|--:|--:|--:|--:|--:|--:|\n";
  for (const BackendReport& backend : report.backends) {
    text += fmt::format("| {} | {} | {} |", plain(backend.name), plain(torch_version_of(backend)),
                        backend.counts.total());
    for (const std::int64_t count : backend.counts.by_grade) text += fmt::format(" {} |", count);
    text += '\n';
  }
  return text + '\n';
}

std::string finding_section(const BackendReport& backend, const Finding& finding) {
  std::string text = fmt::format("### {}{}: {}\n\nIn {}: {}\n\n",
                                 finding.fix      ? "Fixed on "
                                 : finding.is_new ? "New on "
                                                  : "On ",
                                 plain(backend.name), plain(finding.summary()),
                                 counted(finding.count, "case"), plain(finding.detail));
  text += fenced(finding.repro.size() <= kLongestBlock
                     ? finding.repro
                     : "bagcheck repro REPORT.json --finding " + shell_word(finding.id),
                 "sh");
  if (!finding.accept.empty())
    text += "To accept it, record again:\n\n" + fenced(finding.accept, "sh");
  text += "<details><summary>Expected beside actual</summary>\n\n";
  text += fenced(side_by_side(finding.evidence, false), "text", kLongestEvidence);
  if (!finding.log.empty()) text += "The runner's last output:\n\n" + fenced(finding.log, "text");
  return text + "</details>\n\n";
}

/// Lines that each say something of one backend.
class List {
 public:
  void add(const BackendReport& backend, std::string_view text) {
    if (++size_ <= kListedLines) {
      items_ += fmt::format("- On {}: {}\n", plain(backend.name), plain(text));
    }
  }
  std::string open(std::string_view title) const {
    return size_ == 0 ? "" : fmt::format("### {}\n\n{}\n", title, items());
  }
  std::string folded(std::string_view title) const {
    return size_ == 0 ? ""
                      : fmt::format("<details><summary>{} ({})</summary>\n\n{}\n</details>\n\n",
                                    title, size_, items());
  }

 private:
  std::string items() const {
    return size_ <= kListedLines ? items_
                                 : fmt::format("{}- and {} more\n", items_, size_ - kListedLines);
  }

  std::string items_;
  std::size_t size_ = 0;
};

std::string sections(const Report& report) {
  std::string details;
  std::size_t detailed = 0;
  List failures;
  List known;
  List fallbacks;
  List remarks;
  for (const BackendReport& backend : report.backends) {
    for (const Finding& finding : backend.findings) {
      if (!blocks(finding)) {
        known.add(backend, fmt::format("{} ({}, {}) {}", finding.summary(), status_of(finding),
                                       counted(finding.count, "case"), finding.reason));
      } else if (detailed++ < kDetailedFindings) {
        details += finding_section(backend, finding);
      } else {
        failures.add(backend, finding.summary());
      }
    }
    for (const Complaint& complaint : complaints_about(backend)) {
      failures.add(backend, complaint.text);
    }
    for (const FallbackRule& rule : backend.fallback_rules) fallbacks.add(backend, rule.words());
    for (const std::string& remark : remarks_on(backend)) remarks.add(backend, remark);
  }
  return details + failures.open("Other failures") + remarks.open("Notes") +
         known.folded("Known findings") + fallbacks.folded("Fallbacks");
}

}  // namespace
}  // namespace markdown

std::string markdown_report(const Report& report) {
  constexpr std::array<std::string_view, 3> kTitles = {"✅ PASS", "❌ FAIL", "⚠️ ERROR"};
  std::string text = fmt::format("## bagcheck: {}\n\n{}; {}\n\n",
                                 kTitles.at(static_cast<std::size_t>(report.verdict)),
                                 outcome_line(report), markdown::plain(run_line(report)));
  for (const std::string& error : errors_of(report)) text += markdown::fenced(error, "text");
  text += markdown::counts_table(report);
  if (report.coverage) text += fmt::format("Covered {}.\n\n", coverage_words(*report.coverage));
  return text + markdown::sections(report);
}

}  // namespace bagcheck
