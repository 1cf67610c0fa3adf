#pragma once

#include <string>

#include "results/evidence.hpp"

namespace bagcheck {

/// The oracle's, the CPU's and the backend's values in columns. The elements that differ are
/// marked.
std::string side_by_side(const Evidence& evidence, bool color);

/// Whether `shown` lacks part of the backend's error.
bool has_more_of_error(const Evidence& evidence, std::string_view shown);

/// Puts "  | " before each line, so that none is taken for bagcheck's output or a CI command.
std::string quoted_lines(std::string_view text);

/// "3", "0.3333 +/- 2e-08" or "any".
std::string oracle_text(const ElementEvidence& element, DType dtype);

}  // namespace bagcheck
