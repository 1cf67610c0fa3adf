#include "run/run.hpp"

#include <deque>

#include "gate/regenerate.hpp"
#include "judge/evidence.hpp"
#include "ops/registry.hpp"
#include "support/errors.hpp"
#include "support/interrupt.hpp"
#include "triage/investigation.hpp"

namespace bagcheck {
namespace {

/// One collector for each backend of a session.
struct CollectorSet {
  std::deque<FindingCollector> collectors;
  std::vector<BackendUnderTest> backends_under_test;

  void open(Backend& backend, const CollectorOptions& options) {
    backends_under_test.push_back({&backend, &collectors.emplace_back(backend, options)});
  }
  void close_into(Report& report) {
    for (FindingCollector& collector : collectors)
      report.backends.push_back(std::move(collector).finish());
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
  std::vector<Case> first = listed_cases(plan);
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

decltype(CollectorOptions::is_fatal) fatal_failures(const RunPlan& plan, const Backend& backend,
                                                    std::size_t backends) {
  if (!plan.fail_fast) return {};
  const BackendReport* old = plan.baseline != nullptr
                                 ? counterpart_in(*plan.baseline, backend.profile.name, backends)
                                 : nullptr;
  if (old == nullptr) return is_unexpected;
  return [baseline = Baseline(*old)](const Finding& finding, const Observation& observation) {
    if (!baseline.applies_to(finding)) return false;
    const auto change =
        baseline.change_of(observation.prepared.key(), observation.assessment.failure, finding);
    if (change == Baseline::Change::None) return false;
    if (change != Baseline::Change::NeverRan && finding.stable) return true;
    return !finding.expected && baseline.predecessors_of(finding).empty();
  };
}

/// The changes that were split off old findings have only their cases so far.
void show_changes(Backend& backend, BackendReport& report) {
  for (Finding& finding : report.findings) {
    if (!finding.changed || !finding.evidence.tensors.empty() || finding.symptom.is_death() ||
        !finding.failures.contains(key_of(finding.example))) {
      continue;
    }
    const PreparedCase prepared(finding.example);
    const std::optional<Outcome> outcome = backend.run_one(prepared, backend.workers.timeout);
    if (!outcome) return;
    const std::optional<Outcome> reference =
        backend.reference->run_one(prepared, backend.is_hazardous(prepared));
    const Capabilities& capabilities = backend.rules.capabilities;
    finding.evidence = gather_evidence(prepared, capabilities.accumulator, *outcome,
                                       reference ? &*reference : nullptr);
    const Comparison comparison = compare(prepared, *outcome, capabilities, backend.rules.access);
    for (const Discrepancy& each : comparison.discrepancies) {
      if (each.symptom == finding.symptom && !finding.detail.starts_with(each.detail)) {
        finding.detail = each.detail + "; " + finding.detail;
      }
    }
    add_trace(backend, finding);
  }
}

void hold_against_baseline(Session& session, const RunPlan& plan, Report& report) {
  std::vector<Case> listed = stored_cases(*plan.baseline);
  listed.insert(listed.end(), plan.own.begin(), plan.own.end());
  BaselineOptions options = plan.baseline_options;
  options.regenerate = [&](const CaseKeys& keys) {
    return regenerate_smallest(report, keys, listed);
  };
  apply_baseline(*plan.baseline, report, options);
  noting_failure(report, [&] {
    for (const auto& backend : session.backends) {
      show_changes(*backend, *std::ranges::find(report.backends, backend->profile.name,
                                                &BackendReport::name));
    }
  });
}

Progress progress_of(const Batch& batch, const CollectorSet& collecting, const Selection& selection,
                     Clock::time_point start) {
  Progress progress{batch.progress.value_or(0),
                    collecting.collectors.front().report().counts.total()};
  if (selection.seconds) {
    progress.done =
        std::max(progress.done, Seconds(Clock::now() - start).count() / *selection.seconds);
  }
  for (const FindingCollector& collector : collecting.collectors) {
    progress.findings += std::ranges::count(collector.report().findings, false, &Finding::expected);
  }
  return progress;
}

}  // namespace

std::vector<Case> selected_named_cases(std::vector<Case> named, const Selection& selection) {
  std::erase_if(named, [&](const Case& test_case) {
    if (selection.source == Source::Generated) return true;
    const auto& is_small = operator_of(test_case).is_small;
    if (selection.size == Size::Small && is_small) return !is_small(features_of(test_case));
    return selection.size != Size::Huge && huge_tensor(test_case) != nullptr;
  });
  return named;
}

std::vector<Case> listed_cases(const RunPlan& plan) {
  std::vector<Case> cases = selected_named_cases(plan.named, plan.selection);
  cases.insert(cases.end(), plan.own.begin(), plan.own.end());
  return cases;
}

Report begin_report(const Session& session) {
  Report report;
  report.version = bagcheck_version();
  report.strict = !session.backends.empty() && session.backends.front()->rules.strict;
  report.backends = session.unusable;
  if (!session.unusable.empty()) {
    report.error = interrupted()
                       ? "interrupted"
                       : session.unusable.front().name + ": " + session.unusable.front().error;
    report.complete = false;
  }
  return report;
}

void execute_into(Report& report, CaseSource& source,
                  std::span<const BackendUnderTest> backends_under_test, const Schedule& schedule) {
  noting_failure(report, [&] { report.complete = execute(source, backends_under_test, schedule); });
}

Report run_suite(Session& session, const RunPlan& plan) {
  Report report = begin_report(session);
  report.selection = plan.selection;
  CollectorSet collecting;
  for (const auto& backend : session.backends) {
    collecting.open(*backend,
                    {.is_fatal = fatal_failures(plan, *backend, session.backends.size())});
  }
  noting_failure(report, [&] {
    for (FindingCollector& collector : collecting.collectors) collector.check_witnesses();
  });

  CaseSource source = source_for(plan, report);
  const auto start = Clock::now();
  Schedule schedule{session.batch_size()};
  if (plan.selection.seconds) schedule.deadline = from_now(*plan.selection.seconds);
  schedule.on_batch = [&](const Batch& batch) {
    // An operator with only random cases has no pairs to cover.
    if (batch.generated && batch.coverage && batch.coverage->pairs.valid > 0)
      report.coverage = batch.coverage;
    if (plan.on_progress) plan.on_progress(progress_of(batch, collecting, plan.selection, start));
  };
  execute_into(report, source, collecting.backends_under_test, schedule);
  collecting.close_into(report);
  if (plan.baseline != nullptr) hold_against_baseline(session, plan, report);
  conclude(report);
  return report;
}

Report run_cases(Session& session, std::vector<Case> cases, const CollectorOptions& options) {
  Report report = begin_report(session);
  report.selection.source = Source::Named;
  CollectorSet collecting;
  for (const auto& backend : session.backends) collecting.open(*backend, options);
  CaseSource source(std::move(cases));
  execute_into(report, source, collecting.backends_under_test, {session.batch_size()});
  collecting.close_into(report);
  conclude(report, Judging::Optional);
  return report;
}

}  // namespace bagcheck
