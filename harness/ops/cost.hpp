// What a case costs to run. Each limit on shrinking, repeating and memory goes by this.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/mapped_table.hpp"

namespace bagcheck {

struct Cost {
  /// It counts as so many runs of a small case, each of about 10 ms or less.
  std::int64_t runs() const { return 1 + (elements >> 17); }
  /// It takes a good part of a second, and enough memory to get a worker of its own.
  bool is_slow() const { return runs() > 32; }
  /// How often it can run within a budget of small runs; at least once.
  int runs_within(std::int64_t budget) const {
    return static_cast<int>(std::max<std::int64_t>(budget / runs(), 1));
  }

  std::int64_t largest_result = 0;
  /// What the harness must compute and compare.
  std::int64_t elements = 0;
  /// Of the harness and the runners together, if the harness reads the tensors from files.
  double host_bytes = 0;
  double device_bytes = 0;
};

/// It reads no tensor file.
Cost cost_of(const Case& test_case, TableRows rows = TableRows::InUse);

/// Whether it has tensor files, and needs more memory than was free when this was first asked. The
/// values of such a case must not be read.
bool exceeds_memory(const Case& test_case, TableRows rows = TableRows::InUse);

}  // namespace bagcheck
