#pragma once

#include <vector>

#include "ops/lookup/lookup.hpp"
#include "ops/oracle_result.hpp"

namespace bagcheck::lookup {

/// The results of a valid lookup, in float64 and straight from the definition.
std::vector<OracleTensor> oracle_results(const Lookup& lookup, Accumulator accumulator);

}  // namespace bagcheck::lookup
