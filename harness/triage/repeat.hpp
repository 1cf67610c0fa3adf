#pragma once

#include "backend/backend.hpp"
#include "backend/observation.hpp"

namespace bagcheck {

/// What became of a failure when its case ran again.
enum class Repeat { Same, OtherValues, OtherSymptoms };

/// Runs a failing case once more. A crash or a hang is taken to be the same without that, as each
/// costs a process or a timeout.
Repeat repeat_failure(Backend& backend, const Observation& observation, WorkerPool::Worker worker);

}  // namespace bagcheck
