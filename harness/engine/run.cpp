#include "engine/run.hpp"

#include <deque>

#include "engine/interrupt.hpp"
#include "judge/gate.hpp"
#include "model/errors.hpp"
#include "ops/registry.hpp"

namespace bagcheck {
namespace {

/// One ledger for each backend of a session.
struct Books {
  std::deque<Ledger> ledgers;
  std::vector<Subject> subjects;

  void open(Backend& backend, const LedgerOptions& options) {
    subjects.push_back({&backend, &ledgers.emplace_back(backend, options)});
  }
  void close_into(Report& report) {
    for (Ledger& ledger : ledgers) report.backends.push_back(std::move(ledger).finish());
  }
};

template <typename Step>
void noting_failure(Report& report, Step step) {
  try {
    if (report.error.empty()) step();
  } catch (const RunError& error) {
    report.error = std::string("a runner was lost: ") + error.what();
  } catch (const std::bad_alloc&) {
    report.error = "out of memory";
  }
  if (interrupted()) report.error = "interrupted";
  if (!report.error.empty()) report.complete = false;
}

std::vector<Case> stored_cases(const Report& baseline) {
  std::vector<Case> cases;
  for (const BackendReport& backend : baseline.backends) {
    for (const Finding& finding : backend.findings) {
      if (!finding.expected && std::ranges::count(cases, finding.example) == 0) {
        cases.push_back(finding.example);
      }
    }
  }
  return cases;
}

CaseSource source_for(const RunPlan& plan, const Report& report) {
  std::vector<Case> first = selected_named_cases(plan.named, plan.selection);
  std::vector<Case> stored =
      plan.baseline != nullptr ? stored_cases(*plan.baseline) : std::vector<Case>();
  // Last, they leave a repeat of the baseline's run just as it was. First, they give other cases
  // the old causes to be put down to.
  if (plan.baseline != nullptr && !same_cases(*plan.baseline, report)) {
    first.insert(first.begin(), stored.begin(), stored.end());
    stored.clear();
  }
  return {plan.selection, std::move(first), std::move(stored)};
}

std::function<bool(const Finding&)> fatal_findings(const RunPlan& plan, const Backend& backend,
                                                   std::size_t backends) {
  if (!plan.fail_fast) return {};
  const BackendReport* old = plan.baseline != nullptr
                                 ? counterpart_in(*plan.baseline, backend.profile.name, backends)
                                 : nullptr;
  return [old](const Finding& finding) { return old == nullptr || is_new(finding, *old, false); };
}

Progress progress_of(const Batch& batch, const Books& books, const Selection& selection,
                     Clock::time_point start) {
  Progress progress{batch.progress.value_or(0), books.ledgers.front().report().counts.total()};
  if (selection.seconds) {
    progress.done =
        std::max(progress.done, Seconds(Clock::now() - start).count() / *selection.seconds);
  }
  for (const Ledger& ledger : books.ledgers) {
    progress.findings += std::ranges::count(ledger.report().findings, false, &Finding::expected);
  }
  return progress;
}

}  // namespace

std::vector<Case> selected_named_cases(std::vector<Case> named, const Selection& selection) {
  std::erase_if(named, [&](const Case& test_case) {
    if (selection.source == Source::Generated) return true;
    if (selection.size == Size::Small) return !is_small(operator_of(test_case).features(test_case));
    return selection.size == Size::All && test_case.skipped_rows > 0;
  });
  return named;
}

Report begin_report(const Session& session) {
  Report report;
  report.version = bagcheck_version();
  report.strict = !session.backends.empty() && session.backends.front()->standards.strict;
  report.backends = session.unusable;
  if (!session.unusable.empty()) {
    report.error = interrupted()
                       ? "interrupted"
                       : session.unusable.front().name + ": " + session.unusable.front().error;
    report.complete = false;
  }
  return report;
}

void execute_into(Report& report, CaseSource& source, std::span<const Subject> subjects,
                  const Schedule& schedule) {
  noting_failure(report, [&] { report.complete = execute(source, subjects, schedule); });
}

Report run_suite(Session& session, const RunPlan& plan) {
  Report report = begin_report(session);
  report.selection = plan.selection;
  Books books;
  for (const auto& backend : session.backends) {
    books.open(*backend, {.is_fatal = fatal_findings(plan, *backend, session.backends.size())});
  }
  noting_failure(report, [&] {
    for (Ledger& ledger : books.ledgers) ledger.check_witnesses();
  });

  CaseSource source = source_for(plan, report);
  const auto start = Clock::now();
  Schedule schedule{session.batch_size()};
  if (plan.selection.seconds) schedule.deadline = from_now(*plan.selection.seconds);
  schedule.on_batch = [&](const Batch& batch) {
    if (batch.generated) report.coverage = batch.coverage;
    if (plan.on_progress) plan.on_progress(progress_of(batch, books, plan.selection, start));
  };
  execute_into(report, source, books.subjects, schedule);
  books.close_into(report);
  if (plan.baseline != nullptr) apply_baseline(*plan.baseline, report);
  conclude(report);
  return report;
}

Report run_cases(Session& session, std::vector<Case> cases, const LedgerOptions& options) {
  Report report = begin_report(session);
  report.selection.source = Source::Named;
  Books books;
  for (const auto& backend : session.backends) books.open(*backend, options);
  CaseSource source(std::move(cases));
  execute_into(report, source, books.subjects, {session.batch_size()});
  books.close_into(report);
  conclude(report, Judging::Optional);
  return report;
}

}  // namespace bagcheck
