#include "report/wording.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "query/condition_text.hpp"
#include "support/text.hpp"

namespace bagcheck {

std::vector<OtherFailure> other_failures_of(const BackendReport& backend) {
  std::vector<OtherFailure> failures;
  for (const StaleExpectation& expectation : backend.stale) {
    if (expectation.shipped) continue;
    failures.push_back({"stale-expectation",
                        fmt::format("an expected failure no longer happens: {} (remove it from {})",
                                    expectation.reason, expectation.place)});
  }
  for (const FallbackRule& rule : backend.lost_kernels) {
    failures.push_back({"lost-kernel", "lost a native kernel: " + rule.words()});
  }
  for (const FallbackRule& rule : backend.new_waits)
    failures.push_back({"new-wait", "a new wait: " + rule.words()});
  for (const std::string& text : backend.lost_coverage) {
    failures.push_back(
        {"lost-coverage", fmt::format("lost coverage: {}; {}", text, kAllowLostCoverage)});
  }
  return failures;
}

std::vector<std::string> notes_of(const BackendReport& backend) {
  std::vector<std::string> notes = backend.notices;
  for (const FallbackRule& rule : backend.wait_rules) notes.push_back(rule.words());
  for (const std::string& id : backend.fixed) notes.push_back("fixed since the baseline: " + id);
  for (const StaleExpectation& expectation : backend.stale) {
    if (expectation.shipped)
      notes.push_back("an expected failure no longer happens: " + expectation.reason);
  }
  if (backend.cpu_deviations > 0) notes.push_back(cpu_deviation_text(backend));
  if (backend.accumulator_losses > 0) notes.push_back(accumulator_text(backend.accumulator_losses));
  for (const ExpectationUse& use : backend.expectations) {
    if (use.inherited || use.excused + use.passing == 0) continue;
    notes.push_back(fmt::format("an expectation excuses {} and covers {}: {}",
                                counted(use.excused, "case"), counted(use.passing, "passing case"),
                                use.reason));
  }
  return notes;
}

std::vector<std::string> errors_of(const Report& report) {
  std::vector<std::string> errors;
  if (!report.error.empty()) errors.push_back(report.error);
  for (const BackendReport& backend : report.backends) {
    const std::string error = fmt::format("{}: {}", backend.name, backend.error);
    if (!backend.error.empty() && error != report.error) errors.push_back(error);
  }
  return errors;
}

std::string fixes_text(std::int64_t fixes) {
  return fmt::format("{} fix{}", fixes, fixes == 1 ? "" : "es");
}

std::string outcome_line(const Report& report) {
  std::int64_t findings = 0;
  std::int64_t fixes = 0;
  std::int64_t failures = 0;
  std::int64_t cases = 0;
  for (const BackendReport& backend : report.backends) {
    findings += std::ranges::count_if(backend.findings, blocks);
    fixes += std::ranges::count(backend.findings, true, &Finding::fix);
    failures += std::ssize(other_failures_of(backend));
    cases += backend.counts.total();
  }
  return fmt::format("{}{}{} in {} on {}", counted(findings - fixes, "finding"),
                     fixes > 0 ? fmt::format(", {} to accept", fixes_text(fixes)) : "",
                     failures > 0 ? " and " + counted(failures, "other failure") : "",
                     counted(cases, "case"), counted(std::ssize(report.backends), "backend"));
}

std::string run_line(const Report& report) {
  const Selection& selection = report.selection;
  std::string line = fmt::format("seed {}", selection.seed);
  if (!selection.only.terms().empty()) line += ", only " + filter_text(selection.only);
  if (selection.shard.count > 1) {
    line += fmt::format(", shard {}/{}", selection.shard.index, selection.shard.count);
  }
  if (report.strict) line += ", strict";
  if (!report.complete) line += ", incomplete";
  return line + ", bagcheck " + report.version;
}

std::string coverage_text(const Report& report) {
  const auto percent = [](const CoverageCount& count) {
    return count.valid == 0 ? 100 : 100 * count.covered / count.valid;
  };
  std::string text =
      fmt::format("{}% of option pairs and {}% of triples tested", percent(report.coverage->pairs),
                  percent(report.coverage->triples));
  for (const BackendReport& backend : report.backends) {
    if (!backend.coverage) continue;
    text += fmt::format("; {}% of pairs on {}", percent(backend.coverage->pairs),
                        shortened(backend.name, 60));
  }
  return text;
}

std::string cpu_deviation_text(const BackendReport& backend) {
  return fmt::format("right in {} where the CPU is wrong", counted(backend.cpu_deviations, "case"));
}

std::string accumulator_text(std::int64_t cases) {
  return fmt::format(
      R"({} would fail if 16-bit sums had to be added in float32: in the dtype's own accumulator the bound says nothing. Set "accumulator": "float32" in the profile to demand that.)",
      counted(cases, "unspecified case"));
}

std::string operators_line(const Evidence& evidence) {
  return fmt::format("{}", fmt::join(evidence.operators, ", "));
}

std::string_view status_of(const Finding& finding) {
  if (finding.fix) return "fixed";
  if (finding.expected && !blocks(finding)) return finding.inherited ? "inherited" : "expected";
  if (!finding.is_new) return "failed";
  return *finding.is_new ? "new" : "unchanged";
}

std::string torch_version_of(const BackendReport& backend) {
  const auto torch = backend.environment.find("torch");
  return torch == backend.environment.end() ? "" : torch->second;
}

}  // namespace bagcheck
