#pragma once

#include "judge/prepared_case.hpp"
#include "profile/profile.hpp"
#include "results/evidence.hpp"

namespace bagcheck {

enum class Listing { None, WrongElements, AllIfSmall };

/// The oracle's, the CPU's and the backend's results, element by element. `cpu` may be null.
Evidence gather_evidence(const PreparedCase& prepared, Accumulator accumulator,
                         const Outcome& outcome, const Outcome* cpu);

/// Lists the first of the `wrong` positions, or the first elements if it is empty. `actual` and
/// `cpu` have the reference's shape, or are null.
TensorEvidence tensor_evidence(const OracleTensor& reference, const std::vector<double>* actual,
                               const std::vector<double>* cpu, std::span<const std::size_t> wrong,
                               Listing listing);

/// Adds the whole error and its step, if the call raised.
void add_error(const Outcome& outcome, Evidence& evidence);

/// `outcome_words`, with the start of the output if there is one.
std::string observation_of(const PreparedCase& prepared, const Outcome& outcome);

}  // namespace bagcheck
