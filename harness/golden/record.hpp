#pragma once

#include "golden/file.hpp"
#include "run/run.hpp"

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
  std::vector<std::string> notices{};
};

Traits traits_of(const Backend& backend);

/// What is stored of a case that has run. An abort that the profile allows counts as a refusal.
Snapshot snapshot_of(const Backend& backend, const Observation& observation);

/// Runs the plan's cases on the session's only backend. Throws RunError if the run is incomplete or
/// there is nothing to store. `flags` are the command-line flags that chose the cases.
Recording record(Session& session, RunPlan plan, std::vector<std::string> flags);

}  // namespace bagcheck::golden
