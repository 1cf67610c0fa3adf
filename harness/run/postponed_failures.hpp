#pragma once

#include <deque>
#include <functional>
#include <set>

#include "backend/backend.hpp"
#include "backend/observation.hpp"

namespace bagcheck {

/// Under --time, a slow backend first runs its cases, so that one failure does not hide the others.
/// The time that is left is then shared among the different failures.
class PostponedFailures {
 public:
  explicit PostponedFailures(Backend& backend) : backend_(backend) {}

  /// Call it for each case that has run. True if it keeps the case for later.
  bool keeps(const Observation& observation);
  /// Whether shrinking one failure would take a good part of the run.
  bool is_shrinking_slow() const;
  /// What their investigations should get: less than half of the run.
  Seconds time_needed() const;
  /// Hands over each failure, and sets the backend's share of time for it.
  void release(const std::function<void(const Observation&)>& count);

 private:
  struct Failure {
    PreparedCase prepared;
    Outcome outcome;
    Assessment assessment;
    std::vector<PreparedCase> history;
  };

  Seconds time_for_one() const;

  Backend& backend_;
  Clock::time_point start_ = Clock::now();
  std::int64_t cases_ = 0;
  /// The first failure of each operator and symptom comes before all the others.
  std::deque<Failure> firsts_;
  std::deque<Failure> others_;
  std::set<std::pair<const Signature*, Symptom>> kinds_;
};

}  // namespace bagcheck
