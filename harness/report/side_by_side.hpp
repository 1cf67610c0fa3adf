#pragma once

#include <string>

#include "model/evidence.hpp"

namespace bagcheck {

/// Expected, CPU and actual, in columns. The elements that differ are marked.
std::string side_by_side(const Evidence& evidence, bool color);

/// "3", "0.3333 +/- 2e-08" or "any".
std::string expected_text(const ElementEvidence& element, DType dtype);

}  // namespace bagcheck
