#pragma once

#include "core/case.hpp"

namespace bagcheck {

/// About how many bytes the harness and the runners take together for a case with tensor files.
double memory_for_files(const Case& test_case);

/// Whether it has tensor files, and needs more memory than was free when this was first asked. The
/// values of such a case must not be read.
bool exceeds_memory(const Case& test_case);

}  // namespace bagcheck
