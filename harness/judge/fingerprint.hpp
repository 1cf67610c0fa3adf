#pragma once

#include "core/failure.hpp"
#include "judge/compare_tensors.hpp"

namespace bagcheck {

/// Only the wrong elements and tie groups contribute to it.
Fingerprint fingerprint_of_values(std::span<const double> actual, const OracleTensor& reference,
                                  const WrongValues& wrong);

/// Of a result whose metadata is wrong. Its values count too if its shape is right.
Fingerprint fingerprint_of_metadata(const Result& result, const OracleTensor& reference);

}  // namespace bagcheck
