#pragma once

#include "catalog/installation.hpp"
#include "runner/runner.hpp"

namespace bagcheck {

/// Makes runners that are child processes. Each begins to load torch as soon as it is made.
RunnerFactory process_runners(const Installation& installation);

}  // namespace bagcheck
