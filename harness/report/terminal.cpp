#include "report/terminal.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/ranges.h>
#include <functional>
#include "report/color.hpp"
#include "report/side_by_side.hpp"
#include "report/table.hpp"
#include "report/timing_table.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

constexpr std::size_t kShownFindings = 12;
constexpr std::size_t kShownRules = 12;
constexpr std::size_t kShownRemarks = 3;
constexpr std::size_t kLogLines = 8;

class Page {
 public:
  explicit Page(const TerminalStyle& style) : style_(style) {}

  void line(std::string_view text) { (text_ += text) += '\n'; }
  void gap() {
    if (!text_.empty() && !text_.ends_with("\n\n")) line("");
  }
  void tagged(std::string_view tag, TextStyle style, const BackendReport& backend,
              std::string_view text) {
    line(fmt::format("{} {}: {}", colored(fmt::format("{:<9}", tag), style, style_.color),
                     shortened(backend.name, 60), shortened(text, 400)));
  }

  void counts(const Report& report) {
    std::vector<TableRow> rows = {{"backend", "torch", "total"}};
    for (const std::string_view grade : names_of<Grade>()) rows[0].emplace_back(grade);
    for (const BackendReport& backend : report.backends) {
      const std::string torch = torch_version_of(backend);
      TableRow row = {shortened(backend.name, 40), torch.empty() ? "-" : shortened(torch, 30),
                      std::to_string(backend.counts.total())};
      for (const std::int64_t count : backend.counts.by_grade) row.push_back(std::to_string(count));
      rows.push_back(std::move(row));
    }
    table(rows);
  }

  void timings(const Timings& timings) {
    std::vector<TableRow> rows = {timing_headings(timings)};
    for (const Timing* each :
         shown_timings(timings, style_.verbose ? TimingRows::All : TimingRows::Telling))
      rows.push_back(timing_cells(timings, *each));
    if (rows.size() > 1) table(rows);
    gap();
  }

  /// One line for each expectation, however many findings it has.
  void known_faults(const BackendReport& backend) {
    if (!style_.verbose && backend.launch.is_built_in()) return;
    std::map<std::tuple<bool, std::string, std::string>, std::int64_t> by_entry;
    for (const Finding& finding : backend.findings) {
      if (finding.expected && !blocks(finding) && (style_.verbose || !finding.inherited))
        by_entry[{finding.inherited, finding.reason, finding.expectation}] += finding.count;
    }
    std::map<std::string, std::int64_t> passing;
    for (const ExpectationUse& use : backend.expectations) {
      if (use.inherited) continue;
      passing[use.id] = use.passing;
      if (use.excused == 0 && use.passing > 0) by_entry[{false, use.reason, use.id}] = 0;
    }
    for (const auto& [key, count] : by_entry) {
      const auto& [inherited, reason, id] = key;
      const std::string more = inherited ? ", inherited from CPU"
                               : passing.contains(id)
                                   ? "; it covers " + counted(passing[id], "passing case")
                                   : "";
      tagged("known", TextStyle::Dim, backend,
             fmt::format("{} ({}{})", shortened(reason, 200), counted(count, "case"), more));
    }
  }

  /// One line for the expectations that are not the user's.
  void shipped_faults(const Report& report) {
    std::set<std::string> reasons;
    bool all_inherited = true;
    for (const BackendReport& backend : report.backends) {
      for (const Finding& finding : backend.findings) {
        const bool shipped = finding.inherited || backend.launch.is_built_in();
        if (!finding.expected || !shipped || blocks(finding)) continue;
        reasons.insert(finding.reason);
        all_inherited = all_inherited && finding.inherited;
      }
    }
    if (reasons.empty() || style_.verbose) return;
    line(
        fmt::format("{} some cases fail as expected, from {} in PyTorch{}; "
                    "--verbose lists them",
                    colored("known    ", TextStyle::Dim, style_.color),
                    counted(std::ssize(reasons), "known bug"),
                    all_inherited ? "'s own code" : " or a built-in backend"));
  }

  void notes(const BackendReport& backend) {
    const std::vector<FallbackRule>& rules = backend.fallback_rules;
    const std::size_t remarks = rules.size() + backend.remarks.size();
    const bool folded = !style_.verbose && backend.launch.is_built_in() && remarks > kShownRemarks;
    const std::size_t shown = folded           ? 0
                              : style_.verbose ? rules.size()
                                               : std::min(rules.size(), kShownRules);
    for (const FallbackRule& rule : std::span(rules).first(shown)) {
      tagged("fallback", TextStyle::Dim, backend, rule.words());
    }
    if (const std::size_t hidden = folded ? remarks : rules.size() - shown; hidden > 0) {
      tagged("note", TextStyle::Dim, backend,
             fmt::format("--verbose lists {} on what it lacks or leaves to the CPU",
                         counted(static_cast<std::int64_t>(hidden), "more note")));
    }
    for (const FallbackRule& rule : backend.wait_rules)
      tagged("wait", TextStyle::Dim, backend, rule.words());
    if (backend.cpu_deviations > 0)
      tagged("note", TextStyle::Dim, backend, cpu_deviation_text(backend));
    if (backend.accumulator_losses > 0 && (style_.verbose || !backend.launch.is_built_in()))
      tagged("note", TextStyle::Dim, backend, accumulator_text(backend.accumulator_losses));
    for (const std::string& notice : backend.notices) {
      if (!folded || !backend.remarks.contains(notice))
        tagged("note", TextStyle::Yellow, backend, notice);
    }
  }

  void changes(const BackendReport& backend) {
    for (const std::string& id : backend.fixed) tagged("fixed", TextStyle::Green, backend, id);
    for (const Finding& finding : backend.findings) {
      if (!finding.expected && !blocks(finding)) {
        tagged("unchanged", TextStyle::Yellow, backend, headline(finding));
      }
    }
  }

  void failures(const BackendReport& backend) {
    for (const StaleExpectation& expectation : backend.stale) {
      gap();
      tagged(expectation.shipped ? "note" : "STALE",
             expectation.shipped ? TextStyle::Yellow : TextStyle::Red, backend,
             "an expected failure no longer happens: " + expectation.reason);
      if (!expectation.shipped)
        line("  remove the expectation from " + printable(expectation.place));
    }
    for (const FallbackRule& rule : backend.lost_kernels) {
      gap();
      tagged("NEW", TextStyle::Red, backend, "lost a native kernel: " + rule.words());
    }
    for (const FallbackRule& rule : backend.new_waits) {
      gap();
      tagged("NEW", TextStyle::Red, backend, rule.words());
    }
    for (const std::string& text : backend.lost_coverage) {
      gap();
      tagged("LOST", TextStyle::Red, backend, "lost coverage: " + text);
      line(fmt::format("  {}", kAllowLostCoverage));
    }
    std::size_t shown = 0;
    // The most widespread one is usually the plainest form of a bug.
    std::vector<std::reference_wrapper<const Finding>> by_count(backend.findings.begin(),
                                                                backend.findings.end());
    std::ranges::stable_sort(by_count, std::greater(), &Finding::count);
    for (const Finding& finding : by_count) {
      if (!blocks(finding)) continue;
      if (shown++ <= kShownFindings) gap();
      tagged(finding.fix      ? "FIXED"
             : finding.is_new ? "NEW"
                              : "FAIL",
             finding.fix ? TextStyle::Green : TextStyle::Red, backend, headline(finding));
      if (shown <= kShownFindings) details(finding);
    }
  }

  std::string finish(const Report& report) && {
    gap();
    return text_ + verdict_line(report, style_);
  }

 private:
  void table(const std::vector<TableRow>& rows) {
    const std::vector<std::string> lines = aligned(rows);
    line(colored(lines[0], TextStyle::Bold, style_.color));
    for (std::size_t row = 1; row < lines.size(); ++row) line(lines[row]);
  }

  static std::string headline(const Finding& finding) {
    return fmt::format(
        "{} ({}{})", finding.summary(), counted(finding.count, "case"),
        finding.not_run > 0 ? fmt::format(", {} of them not run", finding.not_run) : "");
  }

  void details(const Finding& finding) {
    const std::string detail = shortened(finding.detail, 600);
    line("  " + detail);
    if (has_more_of_error(finding.evidence, detail)) text_ += quoted_lines(finding.evidence.error);
    if (!finding.also.empty()) {
      line(fmt::format("  also: {}", fmt::join(finding.also | std::views::transform([](Kind kind) {
                                                 return name_of(kind);
                                               }),
                                               ", ")));
    }
    if (!finding.evidence.operators.empty())
      line("  ATen ops: " + printable(operators_line(finding.evidence)));
    std::vector<std::string> log;
    const std::string tail = printable(trimmed(finding.log));
    for (const auto part : std::views::split(std::string_view(tail), '\n')) {
      log.emplace_back(part.begin(), part.end());
    }
    for (std::size_t index = log.size() - std::min(log.size(), kLogLines); index < log.size();
         ++index) {
      line(colored("  | " + shortened(log[index], 160), TextStyle::Dim, style_.color));
    }
    const bool too_long = finding.repro.size() > 1000 && !style_.report_path.empty();
    line("  " + printable(too_long
                              ? fmt::format("bagcheck repro {} --finding {}",
                                            shell_word(style_.report_path), shell_word(finding.id))
                              : finding.repro));
    if (!finding.accept.empty()) line("  to accept it, record again: " + printable(finding.accept));
  }

  const TerminalStyle& style_;
  std::string text_;
};

}  // namespace

std::string verdict_line(const Report& report, const TerminalStyle& style) {
  std::int64_t findings = 0;
  std::int64_t old = 0;
  std::int64_t lost = 0;
  std::int64_t waits = 0;
  std::int64_t stale = 0;
  std::int64_t fixes = 0;
  bool lost_coverage = false;
  for (const BackendReport& backend : report.backends) {
    findings += std::ranges::count_if(backend.findings, blocks);
    old += std::ranges::count(backend.findings, std::optional(false), &Finding::is_new);
    fixes += std::ranges::count(backend.findings, true, &Finding::fix);
    lost_coverage |= !backend.lost_coverage.empty();
    lost += std::ssize(backend.lost_kernels);
    waits += std::ssize(backend.new_waits);
    stale += std::ranges::count(backend.stale, false, &StaleExpectation::shipped);
  }
  std::string text = counted(findings - fixes, old > 0 ? "new finding" : "finding");
  if (fixes > 0) text += fmt::format(", {} to accept", fixes_text(fixes));
  if (lost_coverage) text += ", lost coverage";
  if (old > 0) text += fmt::format(", {} unchanged", old);
  if (lost > 0) text += ", " + counted(lost, "lost kernel");
  if (waits > 0) text += ", " + counted(waits, "new wait");
  if (stale > 0) text += ", " + counted(stale, "stale expectation");
  if (report.selection.source != Source::Named) {
    text += fmt::format(", seed {}", report.selection.seed);
  }
  if (!report.complete) text += "; incomplete";
  if (!style.report_path.empty()) text += "; report in " + printable(style.report_path);
  const std::string word =
      report.verdict == Verdict::Pass   ? colored("PASS", TextStyle::Green, style.color)
      : report.verdict == Verdict::Fail ? colored("FAIL", TextStyle::Red, style.color)
                                        : colored("ERROR", TextStyle::Red, style.color);
  return fmt::format("{}: {}\n", word, text);
}

std::string terminal_summary(const Report& report, const TerminalStyle& style) {
  Page page(style);
  for (const BackendReport& backend : report.backends) {
    if (backend.timings) page.timings(*backend.timings);
  }
  page.counts(report);
  if (report.coverage) page.line(coverage_text(report));
  page.gap();
  page.shipped_faults(report);
  for (const BackendReport& backend : report.backends) {
    page.known_faults(backend);
    page.notes(backend);
    page.changes(backend);
  }
  for (const BackendReport& backend : report.backends) page.failures(backend);
  return std::move(page).finish(report);
}

std::string terminal_changes(const Report& report, const TerminalStyle& style) {
  Page page(style);
  for (const BackendReport& backend : report.backends) {
    page.changes(backend);
    for (const std::string& notice : backend.notices) {
      page.tagged("note", TextStyle::Yellow, backend, notice);
    }
  }
  for (const BackendReport& backend : report.backends) page.failures(backend);
  return std::move(page).finish(report);
}

}  // namespace bagcheck
