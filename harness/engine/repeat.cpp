#include "engine/repeat.hpp"

#include <algorithm>

namespace bagcheck {

Repeat repeat_failure(Backend& backend, const Observation& observation, Crew::Worker worker) {
  if (observation.outcome.died()) return Repeat::Same;
  if (worker == Crew::Worker::Fresh) backend.crew.discard_worker();
  const auto outcome = backend.run_one(observation.trial, backend.crew.timeout);
  if (!outcome) return Repeat::Same;
  const Standards& standards = backend.standards;
  const Failure& first = observation.assessment.failure;
  const Failure second = failure_of(
      compare(observation.trial, *outcome, standards.capabilities, standards.access).discrepancies);
  if (!std::ranges::equal(first, second, {}, &FailureMode::symptom, &FailureMode::symptom)) {
    return Repeat::OtherSymptoms;
  }
  return first_change(first, second) == nullptr ? Repeat::Same : Repeat::OtherValues;
}

}  // namespace bagcheck
