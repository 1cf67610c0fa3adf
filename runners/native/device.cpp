#include "device.hpp"

#include <ATen/ops/zeros.h>
#include <c10/core/DeviceGuard.h>
#include <dlfcn.h>
#include <torch/csrc/lazy/core/metrics.h>
#include <torch/csrc/lazy/ts_backend/ts_backend_impl.h>
#include <torch/cuda.h>

#include <algorithm>

namespace bagcheck::native {
namespace {

template <typename Function>
Function* symbol(void* library, const char* name) {
  return reinterpret_cast<Function*>(::dlsym(library, name));
}

/// The lazy backend counts each fallback under the operator's own name.
bool lazy_fell_back() {
  const auto names = torch::lazy::GetCounterNames();
  const bool fell_back = std::ranges::any_of(names, [](const std::string& name) {
    const auto* counter = name.starts_with("aten::") ? torch::lazy::GetCounter(name) : nullptr;
    return counter != nullptr && counter->Value() > 0;
  });
  if (fell_back) torch::lazy::MetricsArena::Get()->ResetCounters();
  return fell_back;
}

}  // namespace

Device::Device(const std::string& name, const std::string& plugin) {
  if (!plugin.empty()) load(plugin);
  device_ = c10::Device(name);
  if (device_.is_lazy()) torch::lazy::InitTorchScriptBackend();
  if (device_.is_cuda() && !torch::cuda::is_available()) {
    throw std::runtime_error("this libtorch sees no CUDA device");
  }
  at::zeros({1}).to(device_);
}

void Device::load(const std::string& plugin) {
  void* library = ::dlopen(plugin.c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) throw std::runtime_error(::dlerror());
  if (auto* initialize = symbol<const char*()>(library, "bagcheck_initialize")) {
    if (const char* error = initialize()) throw std::runtime_error(error);
  }
  plugin_fallback_ops_ = symbol<const char*()>(library, "bagcheck_fallback_ops");
  plugin_synchronize_ = symbol<void()>(library, "bagcheck_synchronize");
  plugin_free_memory_ = symbol<std::int64_t()>(library, "bagcheck_free_memory");
}

bool Device::tracks_fallback() const {
  return device_.is_lazy() || plugin_fallback_ops_ != nullptr;
}

std::optional<std::int64_t> Device::free_memory() const {
  if (plugin_free_memory_ != nullptr) return plugin_free_memory_();
  if (!device_.is_cuda()) return std::nullopt;
  // libtorch has loaded the runtime, whose headers this build may lack.
  for (const char* name : {"cudaMemGetInfo", "hipMemGetInfo"}) {
    auto* query = symbol<int(std::size_t*, std::size_t*)>(RTLD_DEFAULT, name);
    const c10::DeviceGuard current(device_);
    std::size_t free = 0;
    std::size_t total = 0;
    if (query != nullptr && query(&free, &total) == 0) return static_cast<std::int64_t>(free);
  }
  return std::nullopt;
}

void Device::synchronize() const {
  if (plugin_synchronize_ != nullptr) plugin_synchronize_();
  if (device_.is_cuda()) torch::cuda::synchronize(device_.index());
}

void Device::drain_error() const {
  try {
    if (!device_.is_cpu()) at::zeros({1}).to(device_).neg().cpu();
  } catch (const std::exception&) {
    return;
  }
}

Execution Device::take_execution() const {
  if (!tracks_fallback()) return always_native() ? Execution::Native : Execution::Unknown;
  const bool fell_back = device_.is_lazy() ? lazy_fell_back() : *plugin_fallback_ops_() != '\0';
  return fell_back ? Execution::Fallback : Execution::Native;
}

}  // namespace bagcheck::native
