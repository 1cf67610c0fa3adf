#include "triage/repeat.hpp"

#include <algorithm>

#include "triage/run_tally.hpp"

namespace bagcheck {
namespace {

/// The second run shares the worker of the first, and this one has a new one.
constexpr int kFreshRun = 3;
constexpr int kFreshRunsOfAFlakySymptom = 8;
/// For a majority among wrong values that vary.
constexpr int kRunsToVote = 5;
/// A bug that strikes this often in a row, and then misses, makes passes doubtful too. With 6 runs
/// of a pass and 32 of a failure, a case looks changed once in 10^7 times, at the worst rate.
constexpr int kLongStreak = 8;
constexpr int kRunsOfADoubtfulPass = 6;
constexpr int kThoroughRuns = 4;
/// A bug that strikes 99 times in 100 gets through this many runs twice in 10^9 times.
constexpr int kLongestSeries = 2000;
/// Beside a flaky bug, a small failing case is rerun until it passes. This stops once so many cases
/// of one operator have never passed.
constexpr std::size_t kLongSeries = 4;

std::string_view op_of(const Observation& observation) {
  return observation.prepared.test_case().signature->name;
}

/// Whether the failure would count as a change, and yet has a symptom that the record knows. It may
/// then be the known bug striking by chance.
bool contradicts(const Record& record, const PreparedCase& prepared, const Failure& failure,
                 FailureMode mode) {
  mode.repeat = Repeat::Certain;
  return record.knows(prepared.test_case().signature->name, mode.symptom) &&
         record.change_of(prepared.test_case(), prepared.key(), failure, mode) > Change::NeverRan;
}

}  // namespace

Patience patience_with(const Outcome& outcome) {
  if (outcome.status == Status::Hung) return {2, 3};
  return outcome.costs_worker() ? Patience{12, 32} : Patience{32, kLongestSeries};
}

Repeater::Repeater(Backend& backend, const Record* earlier) : backend_(backend), earlier_(earlier) {
  if (earlier == nullptr) return;
  for (const auto& [kind, repeat] : earlier->symptoms) {
    if (repeat == Repeat::Sometimes) note_flaky(kind.first, kind.second);
  }
}

std::set<Symptom> Repeater::flaky_symptoms(std::string_view op) const {
  std::set<Symptom> symptoms;
  for (const auto& [kind, history] : histories_) {
    if (kind.first == op && history.flaky) symptoms.insert(kind.second);
  }
  return symptoms;
}

bool Repeater::is_near_flaky(const Observation& first, const Failure& failure) const {
  // An expected failure is excused whether or not it is flaky.
  if (first.assessment.grade == Grade::Expected) return false;
  return std::ranges::any_of(failure, [&](const FailureMode& mode) {
    const auto history = histories_.find({op_of(first), mode.symptom});
    return !mode.is_flaky() && history != histories_.end() && history->second.flaky;
  });
}

bool Repeater::wants_long_series(const Observation& first, const Failure& failure) const {
  return is_in_doubt(first, failure) ||
         (is_near_flaky(first, failure) && first.assessment.grade == Grade::Failed &&
          long_series_.count(op_of(first)) < kLongSeries && !backend_.is_out_of_time() &&
          first.prepared.cost().runs() == 1);
}

void Repeater::note_flaky(std::string_view op, const Symptom& symptom) {
  histories_[{op, symptom}] = {true, kFreshRunsOfAFlakySymptom};
}

bool Repeater::is_in_doubt(const Observation& first, const Failure& failure) const {
  const PreparedCase& prepared = first.prepared;
  if (changed_.contains(op_of(first))) return false;
  return std::ranges::any_of(failure, [&](const FailureMode& mode) {
    const auto decides = [&](const Expectation& expectation) {
      const bool failed = first.assessment.grade == Grade::Failed;
      if (failed && expectation.explains(prepared.features(), mode.symptom.as_flaky())) return true;
      // An expectation that has seen the case pass at times excuses it only while it still does.
      return (failed || &expectation == first.assessment.expectation) &&
             expectation.explains(prepared.features(), mode.symptom) &&
             contradicts(expectation.seen, prepared, failure, mode);
    };
    const bool excusable = !backend_.rules.strict && first.assessment.find(mode.symptom) != nullptr;
    return !mode.is_flaky() &&
           ((earlier_ != nullptr && contradicts(*earlier_, prepared, failure, mode)) ||
            (excusable && std::ranges::any_of(backend_.rules.expectations, decides)));
  });
}

bool Repeater::wants_fresh_run(const Observation& first, const Failure& failure) const {
  return !first.assessment.inherited && !first.assessment.discrepancies.empty() &&
         std::ranges::any_of(failure, [&](const FailureMode& mode) {
           const auto history = histories_.find({op_of(first), mode.symptom});
           return history == histories_.end() || history->second.fresh_runs > 0;
         });
}

int Repeater::runs_for_pass(const Observation& first, Care care) const {
  if (first.outcome.costs_worker() || backend_.is_hazardous(first.prepared)) return 1;
  if (seldom_missing_.contains(op_of(first))) return kRunsOfADoubtfulPass;
  return care == Care::Thorough ? kThoroughRuns : care == Care::Once ? 2 : 1;
}

int Repeater::runs_for_failure(const Observation& first, const Failure& failure,
                               const Outcome& outcome, Care care) const {
  if (std::ranges::all_of(failure, &FailureMode::is_flaky)) return 1;
  const Patience patience = patience_with(outcome);
  if (wants_long_series(first, failure)) return patience.in_doubt;
  if (backend_.is_out_of_time()) return 1;
  if (is_near_flaky(first, failure)) return patience.near_flaky;
  if (care == Care::None || outcome.status == Status::Hung ||
      backend_.is_hazardous(first.prepared)) {
    return 1;
  }
  if (std::ranges::count(failure, Repeat::OtherValues, &FailureMode::repeat) > 0)
    return kRunsToVote;
  if (wants_fresh_run(first, failure)) return kFreshRun;
  return outcome.costs_worker() ? 1 : care == Care::Thorough ? kThoroughRuns : 2;
}

void Repeater::learn(std::string_view op, const Failure& before, const Failure& after, int run) {
  for (const FailureMode& mode : after) {
    const FailureMode* was = find_mode(before, mode.symptom);
    if (!mode.is_flaky() || (was != nullptr && was->is_flaky())) continue;
    if (run == kFreshRun || !histories_[{op, mode.symptom}].flaky) note_flaky(op, mode.symptom);
    if (was != nullptr && run > kLongStreak) seldom_missing_.insert(op);
  }
}

Observation Repeater::settle(const Observation& first, Care care) {
  const PreparedCase& prepared = first.prepared;
  // Allowed errors are tallied apart, and count only if no run has a fault.
  RunTally faults;
  RunTally refusals;
  const RunTally* tally = &refusals;
  const auto count = [&](const Assessment& assessment, const Outcome& outcome) {
    const bool faulty = !assessment.discrepancies.empty();
    faults.add(faulty ? assessment.failure : Failure(), assessment.failure, outcome);
    refusals.add(faulty ? Failure() : assessment.failure, assessment.failure, outcome);
    if (faulty) tally = &faults;
    return tally->failure();
  };
  const auto runs_wanted = [&](const Failure& failure) {
    if (failure.empty()) return backend_.is_out_of_time() ? 1 : runs_for_pass(first, care);
    return runs_for_failure(first, failure, tally->usual(), care);
  };

  Failure failure = count(first.assessment, first.outcome);
  if (failure.empty() && runs_wanted(failure) == 1) return first;
  const auto deadline = from_now(backend_.workers.timeout);
  int runs = 1;
  while (runs < runs_wanted(failure) && Clock::now() < deadline) {
    if (++runs == kFreshRun &&
        (wants_long_series(first, failure) || wants_fresh_run(first, failure))) {
      for (const FailureMode& mode : failure) --histories_[{op_of(first), mode.symptom}].fresh_runs;
      backend_.workers.discard_worker_for(prepared);
    }
    const std::optional<Outcome> again = backend_.run_one(prepared, backend_.workers.timeout);
    if (!again) break;
    const Failure before = std::exchange(
        failure, count(backend_.assess(prepared, *again, [] { return nullptr; }), *again));
    learn(op_of(first), before, failure, runs);
  }
  if (failure.empty()) return first;
  if (wants_long_series(first, failure)) long_series_.insert(op_of(first));
  const bool doubt_remains = is_in_doubt(first, failure);
  for (FailureMode& mode : failure) {
    if (runs == kLongestSeries) mode.repeat = std::max(mode.repeat, Repeat::Certain);
  }

  outcome_ = tally->usual();
  assessment_ = backend_.assess(prepared, *outcome_, first.reference, &failure);
  // Another expectation may still excuse it.
  if (doubt_remains && (earlier_ != nullptr || assessment_.grade == Grade::Failed)) {
    changed_.insert(op_of(first));
  }
  return {prepared, *outcome_, first.reference, assessment_, first.history};
}

}  // namespace bagcheck
