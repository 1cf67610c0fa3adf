#pragma once

#include "engine/golden/file.hpp"
#include "engine/run.hpp"

namespace bagcheck::golden {

/// How many cases are generated if neither the command line nor the profile says.
inline constexpr std::int64_t kDefaultGoldenCases = 200;

struct Recording {
  File file;
  /// Counts of the cases that were left out.
  std::int64_t unsupported = 0;
  std::int64_t hazardous = 0;
  /// Of the stored ones, those in which the oracle finds a fault.
  std::int64_t wrong = 0;
};

Traits traits_of(const Backend& backend);

/// Runs the plan's cases on the session's only backend. Throws RunError if that does not come to
/// its end, or leaves nothing to store.
Recording record(Session& session, const RunPlan& plan);

}  // namespace bagcheck::golden
