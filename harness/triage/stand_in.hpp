#pragma once

#include "core/case.hpp"

// A case with tensor files is never shrunk itself, as parts of it would end up in a report.
namespace bagcheck {

/// Where the new row numbers start. A fault may need a low or a high one.
enum class Numbering { FromFirstRow, FromLastRow };

/// The case with other values in place of those from its files. Indices keep which of them are
/// equal, offsets which bags are empty, and numbers their sign and their power of two.
Case stand_in_for(Case test_case, Numbering numbering);

/// Parts of a tensor file can be far longer as text than the case that names the whole file.
bool is_long_as_text(const Case& test_case);

}  // namespace bagcheck
