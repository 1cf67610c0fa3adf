#pragma once

#include "run/run.hpp"

namespace bagcheck::timing {

inline constexpr double kDefaultSeconds = 60;

struct BenchPlan {
  Profile profile;
  std::optional<Profile> old;
  BackendOptions options;
  /// Its `seconds` must be set.
  Selection selection;
  std::vector<Case> own;
  std::vector<std::filesystem::path> own_folders;
  /// The slowdown against the old build that fails.
  double threshold = 1.25;
  std::function<void(const Progress&)> on_progress = [](const Progress&) {};
};

/// Times the backend, seeks its cliffs, and compares it with the old build. Whatever goes wrong,
/// there is a report.
Report run_bench(BenchPlan plan, const RunnerFactory& factory);

}  // namespace bagcheck::timing
