#pragma once

#include <functional>
#include <optional>

#include "backend/session.hpp"
#include "gate/changes.hpp"
#include "run/executor.hpp"
#include "run/finding_collector.hpp"
#include "run/run_progress.hpp"

namespace bagcheck {

/// How many cases a run generates if neither the command line nor a profile says.
inline constexpr std::int64_t kDefaultCases = 17'000;

struct RunPlan {
  Selection selection;
  /// The named cases that ship with bagcheck, before the selection is applied.
  std::vector<Case> named;
  /// Those of --named. They run whatever the selection's source and size.
  std::vector<Case> own;
  const Report* baseline = nullptr;
  CoverageRules coverage_rules;
  bool fail_fast = false;
  std::function<void(const Progress&)> on_progress;
};

/// The named cases that the selection's source and size allow.
std::vector<Case> selected_named_cases(std::vector<Case> named, const Selection& selection);

/// The same of the plan's, and then its own.
std::vector<Case> listed_cases(const RunPlan& plan);

/// Generates, executes, judges and shrinks. Whatever goes wrong, there is a report.
Report run_suite(Session& session, RunPlan plan);

/// Runs just these cases. Expectations are not checked for being stale.
Report run_cases(Session& session, std::vector<Case> cases, const CollectorOptions& options);

/// A report of this release in which no case has run. It has an error if a backend is unusable.
Report begin_report(const Session& session);

/// Takes the step unless the report has an error, and notes an interrupt or a lost runner there.
void noting_failure(Report& report, const std::function<void()>& step);

/// `execute`, with an interrupt or a lost runner noted in the report.
void execute_into(Report& report, CaseSource& source,
                  std::span<const BackendUnderTest> backends_under_test, const Schedule& schedule);

}  // namespace bagcheck
