#pragma once

#include <string>
#include <vector>

#include "backend/backend.hpp"
#include "catalog/installation.hpp"

namespace bagcheck {

/// Which backends to start, and how.
struct BackendChoice {
  /// Names or profile paths. If empty: cpu, lazy and the accelerators that are present.
  std::vector<std::string> selectors;
  std::string python;
  BackendOptions options;
};

/// Throws InputError for a bad profile, or for two with one name.
std::vector<Profile> load_profiles(const BackendChoice& choice, const Installation& installation);

/// The backends of one command, started and ready unless `unusable` lists any.
struct Session {
  /// `profiles` are those that were loaded for the choice.
  Session(const BackendChoice& choice, const std::vector<Profile>& profiles,
          const Installation& installation);
  Session(const std::vector<Profile>& profiles, const RunnerFactory& factory,
          const BackendOptions& options);

  std::vector<std::unique_ptr<Backend>> backends;
  /// Each with its error.
  std::vector<BackendReport> unusable;

  /// Adds what the backends support. Where nothing is given, each backend gets its profile's count
  /// of cases, and all get the smallest of their sizes.
  void complete(Selection& selection, std::optional<Size> size, std::int64_t default_cases);
  /// Sets the backends' deadline, and returns it. The time that they took to start counts too.
  Clock::time_point limit_time(const Selection& selection);
  /// Small for a slow backend, so that the run still shows progress.
  std::size_t batch_size() const;

 private:
  void start(const std::vector<Profile>& profiles, BackendStarter& starter);

  Clock::time_point created_ = Clock::now();
};

}  // namespace bagcheck
