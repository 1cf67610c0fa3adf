#pragma once

#include <optional>
#include <set>

#include "backend/backend.hpp"

namespace bagcheck {

/// How a case is run to see whether it shows a symptom.
struct Method {
  WorkerPool::Worker worker = WorkerPool::Worker::Warm;
  /// It shows if any of this many runs does.
  int tries = 1;
  /// If set, the case's lookalike of this kind runs first.
  std::optional<std::size_t> lookalike{};
  /// Once it has shown, it must do so in this many runs in a row, which a flaky bug does not.
  int streak = 1;
};

/// A run that showed the symptom.
struct FailingRun {
  PreparedCase prepared;
  Outcome outcome;
  Discrepancy discrepancy;
};

/// Asks one backend, case by case, whether it shows one symptom.
class SymptomChecker {
 public:
  /// A failure that an expectation explains is never Shows, so shrinking cannot cross into one.
  enum class Answer { Shows, Passes, Unknown };

  /// If there is an `error`, one with quite other words is another fault's, and does not count.
  /// A run in which one of the `flaky` symptoms hides this one does not count either.
  SymptomChecker(Backend& backend, Symptom symptom, std::set<Symptom> flaky, std::string error = "")
      : backend_(backend),
        symptom_(std::move(symptom)),
        flaky_(std::move(flaky)),
        error_(std::move(error)),
        deadline_(backend.after_share_of_time_left(backend.share_for_shrinking)) {}

  Answer ask(Case test_case, const Method& method);
  bool shows(const Case& test_case, const Method& method) {
    return ask(test_case, method) == Answer::Shows;
  }
  bool always_shows(const Case& test_case, const Method& method, int times);

  const Symptom& symptom() const { return symptom_; }
  /// The last case that showed it.
  const std::optional<FailingRun>& failing_run() const { return failing_run_; }

  /// Takes a much shorter silence for a hang, within a small budget of waiting, or goes back.
  void use_short_timeout(bool impatient) { short_timeout_ = impatient; }
  /// For when a busy machine's silence was taken for a hang: a longer wait, and a new budget.
  void wait_longer();
  void end_by(Clock::time_point moment) { deadline_ = std::min(deadline_, moment); }
  /// Whether asking is of no more use: a budget is spent, or the run was interrupted.
  bool exhausted() const;
  bool is_out_of_time() const { return Clock::now() >= deadline_; }

 private:
  Answer run_once(const PreparedCase& prepared, WorkerPool::Worker worker, int retries = 16);
  double time_limit() const;

  Backend& backend_;
  Symptom symptom_;
  std::set<Symptom> flaky_;
  std::string error_;
  Clock::time_point deadline_;
  std::optional<FailingRun> failing_run_;
  bool short_timeout_ = true;
  double slowest_answer_ = 0;
  int hangs_ = 0;
  double waited_ = 0;
};

}  // namespace bagcheck
