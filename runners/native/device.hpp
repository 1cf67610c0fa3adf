#pragma once

#include <c10/core/Device.h>

#include <cstdint>
#include <optional>
#include <string>

#include "core/outcome.hpp"

namespace bagcheck::native {

/// The device under test, started and ready.
class Device {
 public:
  /// Throws if the plugin does not load or the device is not there.
  Device(const std::string& name, const std::string& plugin);

  c10::Device get() const { return device_; }
  bool tracks_fallback() const;
  bool always_native() const { return device_.is_cpu() || device_.is_cuda(); }
  /// In bytes; null if the device cannot tell.
  std::optional<std::int64_t> free_memory() const;
  void synchronize() const;
  /// A lazy device raises a failed graph's error once more, in whatever it runs next.
  void drain_error() const;
  /// How the operators since the last call were executed.
  Execution take_execution() const;

 private:
  void load(const std::string& plugin);

  c10::Device device_ = c10::kCPU;
  const char* (*plugin_fallback_ops_)() = nullptr;
  void (*plugin_synchronize_)() = nullptr;
  std::int64_t (*plugin_free_memory_)() = nullptr;
};

}  // namespace bagcheck::native
