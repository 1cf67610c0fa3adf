#include "gtest/results.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "report/terminal.hpp"
#include "run/run.hpp"
#include "support/text.hpp"

namespace bagcheck::gtest {
namespace {

using Status = Result::Status;

std::string why_nothing_was_judged(const Counts& counts) {
  if (counts[Grade::Unspecified] > 0) return "unspecified: PyTorch leaves the result open";
  if (counts[Grade::Unsupported] > 0) return "unsupported by the backend";
  return "no case falls into this slice";
}

std::string known_faults(const BackendReport& backend) {
  std::set<std::string> reasons;
  for (const Finding& finding : backend.findings) reasons.insert(printable(finding.reason));
  return fmt::format("{}", fmt::join(reasons, " "));
}

Result result_of(const Report& report) {
  const BackendReport& backend = report.backends.front();
  if (!report.complete || backend.fails()) {
    return {Status::Failed, terminal_summary(report, {}) + printable(report.error)};
  }
  if (backend.counts.judged() == 0) {
    return {Status::Skipped, why_nothing_was_judged(backend.counts)};
  }
  return {Status::Passed, known_faults(backend)};
}

}  // namespace

Result check_named_case(Session& session, const Case& test_case) {
  return result_of(run_cases(session, {test_case}, {}));
}

Result check_slice(Session& session, const Selection& selection) {
  RunPlan plan{selection};
  session.complete(plan.selection, std::nullopt, kDefaultCases);
  Report report = run_suite(session, plan);
  // They have a test of their own.
  report.backends.front().stale.clear();
  return result_of(report);
}

Result check_expectations(Session& session) {
  FindingCollector collector(*session.backends.front(), {});
  collector.check_witnesses();
  std::string message;
  for (const StaleExpectation& expectation : collector.report().stale) {
    if (expectation.shipped) continue;
    message +=
        fmt::format("an expected failure no longer happens: {}\n  remove the expectation from {}\n",
                    expectation.reason, expectation.place);
  }
  return {message.empty() ? Status::Passed : Status::Failed, printable(message)};
}

}  // namespace bagcheck::gtest
