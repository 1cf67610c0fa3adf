#pragma once

#include <functional>

namespace bagcheck::native {

/// Forks a worker whenever the harness asks, so that a restart need not load libtorch again. Once
/// the harness is gone, kills the worker with all that it started, and exits.
[[noreturn]] void supervise(const std::function<void(int requests, int replies)>& work);

}  // namespace bagcheck::native
