#include "triage/symptom_checker.hpp"

#include "ops/registry.hpp"
#include "support/interrupt.hpp"
#include "triage/grouping.hpp"

namespace bagcheck {
namespace {

/// Enough to take a generated case to a minimal one and to try its neighbours.
constexpr int kHangsWorthWaitingFor = 60;

}  // namespace

double SymptomChecker::time_limit() const {
  const double full = backend_.workers.timeout;
  if (symptom_.kind != Kind::Hang || !short_timeout_) return full;
  return std::min(full, std::max({full / 100, 0.1, 3 * slowest_answer_}));
}

void SymptomChecker::wait_longer() {
  slowest_answer_ = std::max(slowest_answer_, time_limit());
  hangs_ = 0;
  waited_ = 0;
}

bool SymptomChecker::exhausted() const {
  const bool out_of_patience =
      waited_ > 2 * backend_.workers.timeout && (hangs_ >= kHangsWorthWaitingFor || waited_ > 10);
  return interrupted() || is_out_of_time() || (short_timeout_ && out_of_patience);
}

SymptomChecker::Answer SymptomChecker::run_once(const PreparedCase& prepared,
                                                WorkerPool::Worker worker, int retries) {
  const double limit = time_limit();
  // Earlier cases get a fresh worker anyway.
  if (prepared.prelude().empty()) backend_.workers.start_worker(worker, prepared);
  const auto start = Clock::now();
  std::optional<Outcome> outcome = backend_.run_one(prepared, limit);
  if (!outcome) return Answer::Unknown;
  if (outcome->status == Status::Hung) {
    ++hangs_;
    waited_ += limit;
  } else {
    slowest_answer_ = std::max(slowest_answer_, Seconds(Clock::now() - start).count());
  }
  Assessment assessment = backend_.assess(prepared, *outcome, backend_.reference_for(prepared));
  const auto hides_by_chance = [&](const FailureMode& mode) {
    return flaky_.contains(mode.symptom) && mode.symptom.hides(symptom_);
  };
  if (retries > 0 && outcome->status != Status::Hung &&
      std::ranges::any_of(assessment.failure, hides_by_chance)) {
    return run_once(prepared, worker, retries - 1);
  }
  const bool failed = assessment.grade == Grade::Failed;
  if (failed && assessment.find(symptom_) != nullptr) {
    const auto found = std::ranges::find_if(assessment.discrepancies, [&](const Discrepancy& each) {
      return each.symptom == symptom_ && errors_alike(error_, error_behind(each, *outcome));
    });
    if (found == assessment.discrepancies.end()) return Answer::Passes;
    failing_run_ = FailingRun{prepared, *std::move(outcome), *found};
    return Answer::Shows;
  }
  // Any survivor counts as a pass, as cases within the trigger of a crash or hang are later
  // skipped.
  if (symptom_.is_death() && !outcome->died()) return Answer::Passes;
  // Only other results are wrong, so the one in question is right.
  const auto is_about_values = [](const FailureMode& mode) {
    return mode.symptom.is_about_values();
  };
  if (failed && find_mode(assessment.failure, symptom_) == nullptr &&
      std::ranges::all_of(assessment.failure, is_about_values)) {
    return Answer::Passes;
  }
  // A refusal that is merely allowed says nothing about the fault.
  const bool excused = prepared.validity().requirement == Requirement::ComputeOrRefuse &&
                       outcome->status == Status::Raised;
  return assessment.grade == Grade::Passed && !excused ? Answer::Passes : Answer::Unknown;
}

SymptomChecker::Answer SymptomChecker::ask(Case test_case, const Method& method) {
  if (method.lookalike) {
    std::optional<Case> lookalike =
        operator_of(test_case).lookalikes(test_case).at(*method.lookalike);
    if (!lookalike) return Answer::Unknown;
    test_case.after = {*std::move(lookalike)};
  }
  const PreparedCase prepared(std::move(test_case));
  const Expectation* hazard = backend_.rules.hazard_of(prepared);
  const bool known = hazard != nullptr && !backend_.rules.strict && hazard->has_kind(symptom_.kind);
  if (known || !backend_.supports(prepared)) return Answer::Unknown;
  Answer answer = Answer::Unknown;
  for (int left = method.tries; left > 0 && answer != Answer::Shows; --left) {
    if (exhausted()) return Answer::Unknown;
    answer = run_once(prepared, method.worker);
  }
  const auto deadline = std::min(deadline_, from_now(backend_.workers.timeout));
  for (int left = method.streak - 1; left > 0 && answer == Answer::Shows && Clock::now() < deadline;
       --left) {
    answer = run_once(prepared, method.worker);
  }
  return answer;
}

bool SymptomChecker::always_shows(const Case& test_case, const Method& method, int times) {
  while (times > 0 && shows(test_case, method)) --times;
  return times == 0;
}

}  // namespace bagcheck
