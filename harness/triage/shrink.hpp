#pragma once

#include <cstdint>
#include <functional>

#include "core/case.hpp"

namespace bagcheck {

/// Whether its tensors are so large that a run of it takes a good part of a second.
bool is_slow_to_run(const Case& test_case);

struct Shrunk {
  Case smallest;
  /// Each of its own shrinks was tried, and passes.
  bool is_minimal = false;
};

/// Walks to a case none of whose shrinks still fails, with at most `attempts` calls of `fails`.
/// It also ends once `give_up` says so.
Shrunk shrink(const Case& start, const std::function<bool(const Case&)>& fails,
              std::int64_t attempts, const std::function<bool()>& give_up);

}  // namespace bagcheck
