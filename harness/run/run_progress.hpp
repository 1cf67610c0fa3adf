#pragma once

#include <array>
#include <functional>

#include "run/case_source.hpp"
#include "runner/runner.hpp"

namespace bagcheck {

struct Progress {
  /// From 0 to 1.
  double done = 0;
  std::int64_t cases = 0;
  std::int64_t findings = 0;
  /// What the run is shrinking, or else the latest finding.
  std::string activity{};
};

/// Follows how far a run has come: for display while it lasts, and for its report at the end.
class RunProgress {
 public:
  /// The listener may be empty.
  RunProgress(const Selection& selection, Clock::time_point deadline,
              std::function<void(const Progress&)> listener)
      : selection_(selection), deadline_(deadline), listener_(std::move(listener)) {}

  /// The report must outlive the calls of `count` and `set_activity`.
  void watch(const BackendReport& backend) { backends_.push_back(&backend); }
  void count(const Batch& batch, std::size_t recorded);
  void set_activity(std::string activity);

  /// Says in the report which cases there was no time for, or could not be generated.
  void note_what_is_missing(const CaseSource& source, std::int64_t unchecked_witnesses,
                            Report& report) const;

 private:
  void publish();

  const Selection& selection_;
  Clock::time_point deadline_;
  std::function<void(const Progress&)> listener_;
  std::vector<const BackendReport*> backends_;
  Progress progress_;
  std::int64_t listed_ = 0;
  std::int64_t generated_ = 0;
};

}  // namespace bagcheck
