#include "fallback.hpp"

#include <c10/util/StringUtil.h>
#include <torch/library.h>

#include <mutex>
#include <set>
#include <utility>

namespace bagcheck::sample {
namespace {

// Backward runs on autograd's device thread, and the runner asks from its own.
std::mutex fallback_mutex;
std::set<std::string> fallback_ops;

void record_fallback(const std::string& name) {
  const std::lock_guard lock(fallback_mutex);
  fallback_ops.insert(name);
}

}  // namespace

void run_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  record_fallback(op.schema().name());
  // A view of a CPU copy would not alias its base, so an error is better.
  at::native::cpu_fallback(op, stack, /*error_on_views=*/true);
}

std::string take_fallback_ops() {
  const std::lock_guard lock(fallback_mutex);
  return c10::Join(",", std::exchange(fallback_ops, {}));
}

// Serves every operator that has no kernel for the device.
TORCH_LIBRARY_IMPL(_, PrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&run_on_cpu>());
}

}  // namespace bagcheck::sample
