#include "triage/repeat.hpp"

#include <algorithm>

namespace bagcheck {

Repeat repeat_failure(Backend& backend, const Observation& observation, WorkerPool::Worker worker) {
  if (observation.outcome.died()) return Repeat::Same;
  if (worker == WorkerPool::Worker::Fresh) backend.workers.discard_worker_for(observation.prepared);
  const auto outcome = backend.run_one(observation.prepared, backend.workers.timeout);
  if (!outcome) return Repeat::Same;
  const JudgingRules& rules = backend.rules;
  const Failure& first = observation.assessment.failure;
  const Failure second = failure_of(
      compare(observation.prepared, *outcome, rules.capabilities, rules.access).discrepancies);
  if (!std::ranges::equal(first, second, {}, &FailureMode::symptom, &FailureMode::symptom)) {
    return Repeat::OtherSymptoms;
  }
  return first_change(first, second) == nullptr ? Repeat::Same : Repeat::OtherValues;
}

}  // namespace bagcheck
