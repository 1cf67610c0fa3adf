#pragma once

#include <memory>
#include <optional>
#include <span>

#include "runner/runner.hpp"

namespace bagcheck {

/// A null call is skipped, and leaves its outcome as it is.
using Calls = std::span<const protocol::Call* const>;
using Outcomes = std::span<std::optional<Outcome>>;

/// What becomes of the other calls once a refusal is seen to have poisoned the device.
enum class AfterPoisoning { Continue, Stop };

/// A runner that is restarted when an error leaves its device unusable, as a failed assertion in a
/// CUDA kernel does, so that the cases after it do not fail because of it.
class RestartingRunner {
 public:
  explicit RestartingRunner(std::unique_ptr<Runner> runner) : runner_(std::move(runner)) {}

  Runner& runner() { return *runner_; }

  /// Stops after a crash or a hang, at the deadline and on an interrupt.
  void run(Calls calls, Outcomes outcomes, const TimeLimits& limits,
           AfterPoisoning after_poisoning = AfterPoisoning::Continue);

 private:
  bool device_still_works(double timeout);
  /// True if the device was unusable, and works in the new worker.
  bool restart_if_unusable(double timeout);

  std::unique_ptr<Runner> runner_;
  /// A call that has worked on this device. Until one has, the simplest possible call.
  std::optional<protocol::Call> health_check_;
  bool health_check_tried_ = false;
  bool was_ever_poisoned_ = false;
};

}  // namespace bagcheck
