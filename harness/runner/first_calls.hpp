#pragma once

#include <map>
#include <set>

#include "runner/runner.hpp"

namespace bagcheck {

/// Gives the first call of each operator in a worker more time. A backend may load or compile its
/// kernels then, and that is no hang.
class FirstCalls {
 public:
  explicit FirstCalls(double startup_timeout) : startup_timeout_(startup_timeout) {}

  void begin_worker() { called_.clear(); }
  /// The limits for the next call. One that compiles is a first call every time.
  TimeLimits limits_for(const Case& test_case, TimeLimits limits);
  /// How the call that was last asked about came out.
  void note_answer();
  void note_hang();

 private:
  double startup_timeout_;
  std::set<const Signature*> called_;
  /// How long the very first call of each operator took; 0 if it hung.
  std::map<const Signature*, double> seconds_;
  /// Null unless the call under way is a first one.
  const Signature* under_way_ = nullptr;
  Clock::time_point start_;
};

}  // namespace bagcheck
