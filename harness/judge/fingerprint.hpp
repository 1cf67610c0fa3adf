#pragma once

#include <vector>

#include "core/failure.hpp"
#include "ops/oracle_result.hpp"

namespace bagcheck {

/// Of a result that has the expected shape. Elements that are right leave no trace in it.
Fingerprint fingerprint_of(const OracleTensor& expected, const std::vector<double>& actual);

}  // namespace bagcheck
