#include "results/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <ranges>

#include <fmt/ranges.h>
#include <functional>
#include "query/condition_text.hpp"

namespace bagcheck {

std::int64_t Counts::total() const { return std::reduce(by_grade.begin(), by_grade.end()); }

std::int64_t Counts::judged() const {
  return (*this)[Grade::Passed] + (*this)[Grade::Failed] + (*this)[Grade::Expected];
}

Counts& Counts::operator+=(const Counts& other) {
  std::ranges::transform(by_grade, other.by_grade, by_grade.begin(), std::plus());
  fallback += other.fallback;
  return *this;
}

Matrix empty_matrix() {
  Matrix matrix(all_features().size());
  for (const FeatureSpec& spec : feature_specs()) {
    matrix.at(spec.position).resize(spec.values.size());
  }
  return matrix;
}

void count_in_matrix(Matrix& matrix, const Features& features, Grade grade, bool fell_back) {
  for (const Feature each : all_features()) {
    std::vector<Counts>& row = matrix[each->position];
    const std::int64_t value = features[each];
    if (row.empty() || value == kAbsent) continue;
    ++row[value][grade];
    row[value].fallback += fell_back ? 1 : 0;
  }
}

std::string FallbackRule::words() const {
  const std::string_view does = waits ? "waits for the device" : "falls back";
  if (!always) return fmt::format("{} {} {} in some other cases", op, name_of(phase), does);
  if (when.terms().empty()) return fmt::format("{} {} always {}", op, name_of(phase), does);
  return fmt::format("{} {} {} {}", op, name_of(phase), does, condition_words(when));
}

CaseKeys BackendReport::cases_that_ran() const {
  CaseKeys keys = cases ? cases->passed : CaseKeys();
  for (const Finding& finding : findings) {
    for (const auto& [key, failure] : finding.failures) keys.insert(key);
  }
  for (const Finding& refusals : declined | std::views::filter(&Finding::expected)) {
    for (const auto& [key, failure] : refusals.failures) keys.insert(key);
  }
  return keys;
}

bool BackendReport::fails() const {
  return std::ranges::any_of(findings, blocks) || !lost_kernels.empty() || !new_waits.empty() ||
         !lost_coverage.empty() || std::ranges::count(stale, false, &StaleExpectation::shipped) > 0;
}

void note_lost_coverage(BackendReport& backend, const std::string& text, LostCoverage policy) {
  if (policy == LostCoverage::Fails) {
    backend.lost_coverage.push_back(text);
  } else {
    backend.notices.push_back("lost coverage, as allowed: " + text);
  }
}

static std::string why_nothing_was_judged(const Report& report, const BackendReport& backend) {
  std::vector<Condition> excluded = report.selection.excluded;
  std::erase_if(excluded, [&](const Condition& each) {
    return !both(each, report.selection.only).is_possible();
  });
  // One that rules out all the cases says enough.
  const auto is_whole = [&](const Condition& each) { return report.selection.only.implies(each); };
  if (std::ranges::any_of(excluded, is_whole)) std::erase_if(excluded, std::not_fn(is_whole));
  const bool has_cases = backend.counts.total() > 0 || generates_cases(report.selection);
  if (has_cases && backend.counts[Grade::Unspecified] == 0 && !excluded.empty()) {
    std::vector<std::string> filters;
    filters.reserve(excluded.size());
    for (const Condition& each : excluded) {
      filters.push_back(each.terms().empty() ? "every case" : filter_text(each));
    }
    return fmt::format("it supports none of the selected cases; unsupported: {}",
                       fmt::join(filters, "; "));
  }
  return backend.counts.total() == 0 ? "none was selected" : "each was unsupported or unspecified";
}

void conclude(Report& report, Judging judging) {
  for (BackendReport& backend : report.backends) {
    std::ranges::sort(backend.findings, {}, [](const Finding& finding) {
      return std::tuple<bool, bool, const std::string&>(!blocks(finding), finding.expected,
                                                        finding.id);
    });
    if (report.error.empty() && !backend.error.empty()) {
      report.error = fmt::format("{}: {}", backend.name, backend.error);
    }
  }
  const bool fails = std::ranges::any_of(report.backends, &BackendReport::fails);
  for (const BackendReport& backend : report.backends) {
    const bool shown = judging == Judging::Optional && backend.counts[Grade::Unspecified] > 0;
    if (report.error.empty() && backend.counts.judged() == 0 && !shown &&
        backend.lost_coverage.empty() && (report.complete || !fails)) {
      report.error = fmt::format("no case was judged on {}: {}", backend.name,
                                 why_nothing_was_judged(report, backend));
    }
    // Another shard may have judged some.
    if (report.error.empty() && report.complete && report.selection.shard.count == 1 &&
        backend.own_cases.selected > 0 && backend.own_cases.judged == 0) {
      report.error = fmt::format("no case of --named was judged on {}", backend.name);
    }
  }
  if (report.error.empty() && report.backends.empty()) report.error = "no backend was tested";
  if (report.error.empty() && !report.complete && !fails) report.error = "the run is incomplete";
  report.verdict = !report.error.empty() ? Verdict::Error : fails ? Verdict::Fail : Verdict::Pass;
}

}  // namespace bagcheck
