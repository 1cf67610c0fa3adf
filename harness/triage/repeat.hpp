#pragma once

#include <map>
#include <set>

#include "backend/backend.hpp"
#include "backend/observation.hpp"
#include "core/record.hpp"

// The one policy on flaky failures: doubt is settled by running the case again.
namespace bagcheck {

/// How often a failure must come in a row before it counts as certain.
struct Patience {
  /// Where a flaky bug has the same symptom.
  int near_flaky;
  /// Where the verdict depends on it. These runs also end after one timeout.
  int in_doubt;
};

/// Less for a failure that costs a worker or a timeout each time.
Patience patience_with(const Outcome& outcome);

/// How often to rerun a case whose outcome is not in doubt.
enum class Care { None, Once, Thorough };

/// Finds out how reliably the cases of one backend fail.
class Repeater {
 public:
  /// `earlier` is what the gate will compare with, or null.
  Repeater(Backend& backend, const Record* earlier);

  /// The case after as many runs as it takes, by its usual failure if it has any. Valid until the
  /// next call.
  Observation settle(const Observation& first, Care care);

  /// By the earlier record too.
  std::set<Symptom> flaky_symptoms(std::string_view op) const;
  void note_flaky(std::string_view op, const Symptom& symptom);

 private:
  struct History {
    bool flaky = false;
    /// How many more of its cases run in a fresh worker too, which shows what depends on earlier
    /// calls. That costs seconds on a GPU, so it ends where it changes nothing.
    int fresh_runs = 1;
  };

  bool is_near_flaky(const Observation& first, const Failure& failure) const;
  bool wants_long_series(const Observation& first, const Failure& failure) const;
  int runs_for_pass(const Observation& first, Care care) const;
  int runs_for_failure(const Observation& first, const Failure& failure, const Outcome& outcome,
                       Care care) const;
  bool is_in_doubt(const Observation& first, const Failure& failure) const;
  bool wants_fresh_run(const Observation& first, const Failure& failure) const;
  void learn(std::string_view op, const Failure& before, const Failure& after, int run);

  Backend& backend_;
  const Record* earlier_;
  std::map<std::pair<std::string_view, Symptom>, History> histories_;
  /// The operators with a flaky bug that seldom misses, so that a pass may be luck.
  std::set<std::string_view> seldom_missing_;
  /// For each operator, how many cases have failed throughout a long series.
  std::multiset<std::string_view> long_series_;
  /// The operators in which a change is confirmed. The gate fails already, whatever follows.
  std::set<std::string_view> changed_;

  std::optional<Outcome> outcome_;
  Assessment assessment_;
};

}  // namespace bagcheck
