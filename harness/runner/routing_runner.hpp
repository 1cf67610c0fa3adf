#pragma once

#include <optional>
#include <string>

#include "runner/restarting_runner.hpp"

namespace bagcheck {

/// Gives each call to a runner that can make it. That is the profile's own runner, except that a
/// native one hands what needs Python to a Python runner of the same torch. A call that no runner
/// can make gets an outcome that is `unavailable`.
class RoutingRunner {
 public:
  RoutingRunner(RunnerFactory factory, Launch launch, double startup_timeout);

  /// The profile's own.
  Runner& runner() { return own_.runner(); }
  /// As RestartingRunner's, but calls of the other runner may still run after a crash or a hang.
  void run(Calls calls, Outcomes outcomes, const TimeLimits& limits,
           AfterPoisoning after_poisoning = AfterPoisoning::Continue);
  /// Lets a second runner import torch while the first calls are made.
  void load_python_early();
  /// Makes ready the worker that would get the call.
  void start_worker_for(const protocol::Call& call);
  void discard_worker_for(const protocol::Call& call);

 private:
  /// Null if there is none.
  RestartingRunner* runner_for(const protocol::Call& call);
  Launch python_launch() const;
  void start_python();

  RunnerFactory factory_;
  Launch launch_;
  double startup_timeout_;
  RestartingRunner own_;
  /// Started for the first call that has a use for it, as most short runs have none.
  std::optional<RestartingRunner> python_;
  std::unique_ptr<Runner> loading_python_;
  bool python_tried_ = false;
  /// Why the latest call without a runner had none.
  std::string obstacle_;
};

}  // namespace bagcheck
