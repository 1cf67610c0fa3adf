#pragma once

#include <vector>

#include "model/failure.hpp"
#include "ops/truth.hpp"

namespace bagcheck {

/// Of a result that has the expected shape. Elements that are right leave no trace in it.
Fingerprint fingerprint_of(const Expected& expected, const std::vector<double>& actual);

}  // namespace bagcheck
