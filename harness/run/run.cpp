#include "run/run.hpp"

#include <deque>

#include "gate/baseline.hpp"
#include "judge/evidence.hpp"
#include "ops/registry.hpp"
#include "run/run_progress.hpp"
#include "support/errors.hpp"
#include "support/interrupt.hpp"
#include "triage/investigation.hpp"

namespace bagcheck {
namespace {

/// One collector for each backend of a session.
struct CollectorSet {
  std::deque<FindingCollector> collectors;
  std::vector<BackendUnderTest> backends_under_test;

  FindingCollector& open(Backend& backend, const CollectorOptions& options) {
    backends_under_test.push_back({&backend, &collectors.emplace_back(backend, options)});
    return collectors.back();
  }
  void close_into(Report& report) {
    for (FindingCollector& collector : collectors)
      report.backends.push_back(std::move(collector).finish());
  }
};

std::vector<Case> stored_cases(const Report& baseline) {
  std::vector<Case> cases;
  for (const BackendReport& backend : baseline.backends) {
    for (const Finding& finding : backend.findings) {
      if (!finding.expected && tensor_file_error(finding.example).empty() &&
          std::ranges::count(cases, finding.example) == 0) {
        cases.push_back(finding.example);
      }
    }
  }
  return cases;
}

/// What generates the baseline's cases, if this run's constraints would give it others.
std::optional<Selection> selection_to_repeat(const Report& baseline, const Report& report) {
  Selection old = baseline.selection;
  const Selection& own = report.selection;
  const bool same_constraints = old.only == own.only && old.excluded == own.excluded &&
                                old.claimed_operators == own.claimed_operators &&
                                old.cases_per_shape == own.cases_per_shape;
  // Another release generates other cases anyway.
  if (same_constraints || !generates_cases(old) || baseline.version != report.version) {
    return std::nullopt;
  }
  if (old.seconds) {
    std::int64_t ran = 0;
    for (const BackendReport& backend : baseline.backends)
      ran = std::max(ran, backend.counts.total());
    old.cases = std::min(old.cases.value_or(kUnbounded), ran * old.shard.count);
  }
  return old;
}

/// The user's own cases, and the examples of the baseline's findings.
std::vector<Case> own_and_stored_cases(const RunPlan& plan) {
  std::vector<Case> cases =
      plan.baseline != nullptr ? stored_cases(*plan.baseline) : std::vector<Case>();
  cases.insert(cases.end(), plan.own.begin(), plan.own.end());
  return cases;
}

CaseSource source_for(const RunPlan& plan, const Report& report) {
  OtherCases others{.first = plan.own,
                    .mixed_in = selected_named_cases(plan.named, plan.selection)};
  if (plan.baseline != nullptr) {
    others.baseline = selection_to_repeat(*plan.baseline, report);
    // Last, they leave a repeat of the baseline's run just as it was. First, they give other cases
    // the old causes to be put down to.
    if (same_cases(*plan.baseline, report)) {
      others.last = stored_cases(*plan.baseline);
    } else {
      others.first = own_and_stored_cases(plan);
    }
  }
  return {plan.selection, std::move(others)};
}

/// Whether the run is sure to have modules and transforms.
bool reaches_python_calls(const Selection& selection) {
  return generates_cases(selection) && selection.only.terms().empty() &&
         selection.cases.value_or(kUnbounded) > 3'500;
}

/// For --fail-fast.
bool is_new(const Baseline& baseline, const Finding& finding, const Observation& observation) {
  const PreparedCase& prepared = observation.prepared;
  const auto stored = finding.failures.find(prepared.key());
  if (!baseline.applies_to(finding) || stored == finding.failures.end()) return false;
  const Change change = baseline.change_of(stored->first, stored->second, finding).first;
  if (change > Change::NeverRan && baseline.record().is_valid_for(prepared.test_case()))
    return true;
  return change != Change::None && !finding.expected && !baseline.continues(finding);
}

/// The changes that were split off old findings have only their cases so far.
void show_changes(Backend& backend, BackendReport& report) {
  for (Finding& finding : report.findings) {
    if (finding.evidence.expected != kNotStored || finding.symptom.kind == Kind::Hang) continue;
    const PreparedCase prepared(finding.example);
    const std::optional<Outcome> outcome = backend.run_one(prepared, backend.workers.timeout);
    if (!outcome) return;
    const Capabilities& capabilities = backend.rules.capabilities;
    finding.evidence = gather_evidence(prepared, capabilities.accumulator, *outcome,
                                       backend.reference_for(prepared)());
    finding.log = outcome->log;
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
  apply_baseline(*plan.baseline, report, plan.coverage_rules, own_and_stored_cases(plan));
  noting_failure(report, [&] {
    for (const auto& backend : session.backends) {
      show_changes(*backend, *std::ranges::find(report.backends, backend->profile.name,
                                                &BackendReport::name));
    }
  });
}

}  // namespace

std::vector<Case> selected_named_cases(std::vector<Case> named, const Selection& selection) {
  std::erase_if(named, [&](const Case& test_case) {
    if (selection.source == Source::Generated) return true;
    const OperatorSpec& op = operator_of(test_case);
    if (!op.in_default_run && selection.only.terms().empty() && selection.only_name.empty() &&
        std::ranges::count(selection.claimed_operators, op.signature.name) == 0) {
      return true;
    }
    const auto& is_small = op.is_small;
    if (selection.size == Size::Small && is_small) return !is_small(features_of(test_case));
    return selection.size != Size::Huge && table_with_skipped_rows(test_case) != nullptr;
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

void noting_failure(Report& report, const std::function<void()>& step) {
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

void execute_into(Report& report, CaseSource& source,
                  std::span<const BackendUnderTest> backends_under_test, const Schedule& schedule) {
  noting_failure(report, [&] { report.complete = execute(source, backends_under_test, schedule); });
}

Report run_suite(Session& session, RunPlan plan) {
  const std::string threads_notice = fit_threads(plan.own, session);
  Report report = begin_report(session);
  report.selection = plan.selection;
  Schedule schedule{session.batch_size(), session.limit_time(plan.selection)};
  RunProgress progress(plan.selection, schedule.deadline, plan.on_progress);
  CollectorOptions options{.on_investigation = [&](std::string activity) {
    progress.set_activity(std::move(activity));
  }};
  options.always_run = options.own = keys_of_cases(plan.own);
  if (plan.baseline != nullptr)
    options.always_run.merge(keys_of_cases(stored_cases(*plan.baseline)));
  std::deque<Baseline> baselines;
  CollectorSet collecting;
  for (const auto& backend : session.backends) {
    const BackendReport* old =
        plan.baseline == nullptr
            ? nullptr
            : counterpart_in(*plan.baseline, backend->profile.name, session.backends.size());
    const Baseline* baseline =
        old == nullptr ? nullptr : &baselines.emplace_back(*old, plan.baseline->version);
    options.baseline = baseline == nullptr ? nullptr : &baseline->record();
    if (plan.fail_fast) {
      options.is_fatal = [baseline](const Finding& finding, const Observation& observation) {
        return baseline == nullptr ? !finding.expected : is_new(*baseline, finding, observation);
      };
    }
    progress.watch(collecting.open(*backend, options).report());
  }
  if (reaches_python_calls(plan.selection)) {
    for (const auto& backend : session.backends) {
      for (RoutingRunner& runner : backend->workers.runners) runner.load_python_early();
    }
  }
  std::int64_t unchecked_witnesses = 0;
  noting_failure(report, [&] {
    for (FindingCollector& each : collecting.collectors)
      unchecked_witnesses += each.check_witnesses();
  });

  CaseSource source = source_for(plan, report);
  // By the number of generated cases.
  std::map<std::int64_t, Coverage> coverages;
  schedule.on_batch = [&](const Batch& batch, std::size_t recorded) {
    // An operator with only random cases has no pairs to cover.
    if (recorded == batch.cases.size() && batch.coverage && batch.coverage->pairs.valid > 0) {
      report.coverage = coverages[batch.generated] = *batch.coverage;
    }
    progress.count(batch, recorded);
  };
  execute_into(report, source, collecting.backends_under_test, schedule);
  noting_failure(report, [&] {
    for (FindingCollector& each : collecting.collectors) each.count_postponed();
  });
  collecting.close_into(report);
  for (BackendReport& backend : report.backends) {
    if (!threads_notice.empty()) backend.notices.push_back(threads_notice);
    const auto beyond = coverages.upper_bound(backend.generated_cases.value_or(0));
    if (backend.generated_cases && beyond != coverages.begin())
      backend.coverage = std::prev(beyond)->second;
  }
  if (report.complete) progress.note_what_is_missing(source, unchecked_witnesses, report);
  if (report.complete && !plan.own.empty() && plan.selection.shard.count == 1 &&
      report.backends.front().own_cases.selected == 0) {
    report.backends.front().notices.emplace_back("--only leaves out every case of --named");
  }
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
