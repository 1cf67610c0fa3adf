#pragma once

#include <string>
#include <vector>

namespace bagcheck {

using TableRow = std::vector<std::string>;

/// One line for each row, with the first column aligned left and the others right.
std::vector<std::string> aligned(const std::vector<TableRow>& rows);

}  // namespace bagcheck
