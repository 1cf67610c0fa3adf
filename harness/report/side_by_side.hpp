#pragma once

#include <string>

#include "results/evidence.hpp"

namespace bagcheck {

/// Expected, CPU and actual, in columns. The elements that differ are marked.
std::string side_by_side(const Evidence& evidence, bool color);

/// Whether the backend's error goes on past what `shown` has of it.
bool has_more_of_error(const Evidence& evidence, std::string_view shown);

/// Each line behind a bar, so that none can pass for bagcheck's own or for a command to the CI.
std::string quoted_lines(std::string_view text);

/// "3", "0.3333 +/- 2e-08" or "any".
std::string expected_text(const ElementEvidence& element, DType dtype);

}  // namespace bagcheck
