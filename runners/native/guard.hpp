#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "../guard/guard.h"
#include "core/outcome.hpp"

namespace bagcheck::native {

/// A result on the host, by its label.
struct ResultInMemory {
  std::string label;
  ResultName name;
  const char* start;
  const char* end;
};

/// The library of runners/guard. Where that cannot work, the members do nothing.
class Guard {
 public:
  /// Before the backend is loaded, and before the first fork. An empty path means no guards.
  explicit Guard(const std::string& path);

  /// In the worker. Returns which checks are off, and why.
  std::string start(bool on_cpu);
  void begin(bool before) const;
  /// Whether the next tensor that is allocated gets these bytes.
  bool place_input(std::string_view bytes, std::string_view name, bool writable) const;
  std::optional<Breach> end(std::span<const ResultInMemory> results) const;

 private:
  template <typename Function>
  Function* find(const char* name) const;

  bool is_wanted_;
  void* library_;
  bool on_cpu_ = false;
  decltype(bagcheck_guard_begin)* begin_ = nullptr;
  decltype(bagcheck_guard_input)* input_ = nullptr;
  decltype(bagcheck_guard_end)* end_ = nullptr;
};

}  // namespace bagcheck::native
