#pragma once

#include <array>
#include <cstdint>
#include <set>

#include "core/outcome.hpp"
#include "query/common_features.hpp"

namespace bagcheck {

/// A combination of the options on which a choice of kernel usually depends. Reports store it as
/// one hexadecimal digit for each of `cell_features`, so that list never changes.
using Cell = std::uint64_t;

inline constexpr std::size_t kCellDigits = 13;

const std::array<Feature, kCellDigits>& cell_features();

/// Of an optional choice, only whether it is set counts.
Cell cell_of(const Features& features);
/// Null if a digit is outside its feature's range.
std::optional<Features> features_of_cell(Cell cell);

/// How one pass, forward or backward, was executed over a run.
struct PassExecution {
  /// Numbers of cases, in the order of Execution.
  std::array<std::int64_t, 3> counts{};
  /// Kept only for a backend that reports fallbacks. A cell may be in both.
  std::set<Cell> native;
  std::set<Cell> fallback;

  std::int64_t count(Execution execution) const {
    return counts.at(static_cast<std::size_t>(execution));
  }
  void absorb(const PassExecution& other);
};

struct ExecutionTable {
  PassExecution forward;
  PassExecution backward;
  bool of_waits = false;

  void absorb(const ExecutionTable& other) {
    forward.absorb(other.forward);
    backward.absorb(other.backward);
  }

  const PassExecution& of(Phase phase) const {
    return phase == Phase::Forward ? forward : backward;
  }
};

}  // namespace bagcheck
