#include "run/postponed_failures.hpp"

#include <algorithm>

namespace bagcheck {

Seconds PostponedFailures::time_for_one() const {
  // The fewest that give a small case and its trigger.
  constexpr double kRuns = 150;
  return kRuns * Seconds(Clock::now() - start_) / std::max<std::int64_t>(cases_, 1);
}

bool PostponedFailures::is_shrinking_slow() const {
  return backend_.deadline != Clock::time_point::max() &&
         20 * time_for_one() > backend_.deadline - start_;
}

Seconds PostponedFailures::time_needed() const {
  return std::min(time_for_one() * firsts_.size(), 0.4 * Seconds(backend_.deadline - start_));
}

bool PostponedFailures::keeps(const Observation& observation) {
  constexpr std::size_t kHistory = 8;
  ++cases_;
  // The trigger of a crash or a hang saves time, as further such cases are then skipped.
  if (observation.assessment.grade != Grade::Failed || observation.outcome.costs_worker() ||
      !is_shrinking_slow()) {
    return false;
  }
  const Symptom& symptom = observation.assessment.discrepancies.front().symptom;
  const bool is_first = kinds_.emplace(observation.prepared.test_case().signature, symptom).second;
  const std::span history =
      observation.history.last(std::min(observation.history.size(), kHistory));
  (is_first ? firsts_ : others_)
      .push_back({observation.prepared,
                  observation.outcome,
                  observation.assessment,
                  {history.begin(), history.end()}});
  return true;
}

void PostponedFailures::release(const std::function<void(const Observation&)>& count) {
  const double usual_share = backend_.share_for_shrinking;
  for (std::deque<Failure>* queue : {&firsts_, &others_}) {
    while (!queue->empty()) {
      // Half a share stays for a second fault behind one of the symptoms.
      backend_.share_for_shrinking =
          std::min(1 / (static_cast<double>(firsts_.size()) + 0.5), usual_share);
      const Failure failure = std::move(queue->front());
      queue->pop_front();
      count({failure.prepared, failure.outcome, backend_.reference_for(failure.prepared),
             failure.assessment, failure.history});
    }
  }
  backend_.share_for_shrinking = usual_share;
  kinds_.clear();
}

}  // namespace bagcheck
