#pragma once

#include <ATen/native/CPUFallback.h>

#include <string>

namespace bagcheck::sample {

// Runs an operator on CPU copies of its arguments, and records that it did.
void run_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack);

// The same, for a kernel that declines a call: `OnCpu<at::_ops::embedding>::call(arguments...)`.
template <typename Op>
using OnCpu = at::native::call_fallback_fn<&run_on_cpu, Op>;

// The comma-separated names of the operators recorded since the last call.
std::string take_fallback_ops();

}  // namespace bagcheck::sample
