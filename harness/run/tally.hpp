#pragma once

#include "backend/backend.hpp"

namespace bagcheck {

/// Counts one case in the totals, the matrix and the table of fallbacks. `outcome` is null if the
/// case was not run.
void tally(BackendReport& report, const Backend& backend, const PreparedCase& prepared, Grade grade,
           const Outcome* outcome);

}  // namespace bagcheck
