#pragma once

#include <set>
#include "backend/backend.hpp"
#include "backend/observation.hpp"

namespace bagcheck {

/// A finding for the case as it is, with a count of 0.
Finding describe_failure(const Backend& backend, const Observation& observation,
                         const Discrepancy& discrepancy, const Condition& trigger);

/// A finding, with a count of 0, for the cause of an unexpected failure: whether it repeats, which
/// earlier case it needs if any, the smallest case that shows it and what triggers it. `flaky`
/// are the operator's symptoms that are known to come by chance.
Finding investigate(Backend& backend, const Observation& observation,
                    const Discrepancy& discrepancy, const std::set<Symptom>& flaky);

/// Runs the finding's case once more, to see which ATen operators that takes.
void add_trace(Backend& backend, Finding& finding);

}  // namespace bagcheck
