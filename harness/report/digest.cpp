#include "report/digest.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/condition_text.hpp"
#include "model/text.hpp"

namespace bagcheck {

std::vector<Complaint> complaints_about(const BackendReport& backend) {
  std::vector<Complaint> complaints;
  for (const StaleExpectation& entry : backend.stale) {
    if (entry.shipped) continue;
    complaints.push_back(
        {"stale-expectation",
         fmt::format("an expected failure no longer happens: {} (remove it from {})", entry.reason,
                     entry.place)});
  }
  for (const FallbackRule& rule : backend.lost_kernels) {
    complaints.push_back({"lost-kernel", "lost a native kernel: " + rule.words()});
  }
  return complaints;
}

std::vector<std::string> remarks_on(const BackendReport& backend) {
  std::vector<std::string> remarks = backend.notices;
  for (const std::string& id : backend.fixed) remarks.push_back("fixed since the baseline: " + id);
  for (const StaleExpectation& entry : backend.stale) {
    if (entry.shipped) remarks.push_back("an expected failure no longer happens: " + entry.reason);
  }
  if (backend.cpu_deviations > 0) remarks.push_back(cpu_deviation_words(backend));
  return remarks;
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

std::string outcome_line(const Report& report) {
  std::int64_t findings = 0;
  std::int64_t complaints = 0;
  std::int64_t cases = 0;
  for (const BackendReport& backend : report.backends) {
    findings += std::ranges::count_if(backend.findings, blocks);
    complaints += std::ssize(complaints_about(backend));
    cases += backend.counts.total();
  }
  return fmt::format("{}{} in {} on {}", counted(findings, "finding"),
                     complaints > 0 ? " and " + counted(complaints, "other failure") : "",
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

std::string coverage_words(const Coverage& coverage) {
  return fmt::format("{} of {} pairs and {} of {} triples of options", coverage.pairs.covered,
                     coverage.pairs.valid, coverage.triples.covered, coverage.triples.valid);
}

std::string cpu_deviation_words(const BackendReport& backend) {
  return fmt::format("right in {} where the CPU is wrong", counted(backend.cpu_deviations, "case"));
}

std::string_view status_of(const Finding& finding) {
  if (finding.expected) return finding.inherited ? "inherited" : "expected";
  if (!finding.is_new) return "failed";
  return *finding.is_new ? "new" : "unchanged";
}

std::string torch_version_of(const BackendReport& backend) {
  const auto torch = backend.environment.find("torch");
  return torch == backend.environment.end() ? "" : torch->second;
}

}  // namespace bagcheck
