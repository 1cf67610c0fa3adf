#pragma once

#include "judge/prepared_case.hpp"
#include "profile/profile.hpp"
#include "results/evidence.hpp"

namespace bagcheck {

/// The three sides of a case, element by element. `reference` may be null.
Evidence gather_evidence(const PreparedCase& prepared, Accumulator accumulator,
                         const Outcome& outcome, const Outcome* reference);

/// The whole error and its step, if the call raised.
void add_error(const Outcome& outcome, Evidence& evidence);

/// `outcome_words`, with the start of the output if there is one.
std::string observation_of(const Outcome& outcome);

}  // namespace bagcheck
