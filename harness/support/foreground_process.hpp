#pragma once

#include <string>
#include <vector>

namespace bagcheck {

/// Runs a program with this process's environment, terminal and descriptors, and passes on the
/// signals that would end this process. Returns its exit status as a shell gives it. Throws
/// RunError if it cannot be started.
int run_in_foreground(std::vector<std::string> argv);

}  // namespace bagcheck
