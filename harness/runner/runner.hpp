#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <algorithm>
#include "protocol/call.hpp"
#include "results/report.hpp"

namespace bagcheck {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

inline Clock::time_point from_now(double seconds) {
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(Seconds(seconds));
}

/// What a runner reports about itself once its device is ready.
struct Hello {
  Environment environment;
  bool tracks_fallback = false;
  std::vector<std::string> accelerators;
  /// It runs PyTorch's own kernels, which have nothing to fall back on.
  bool always_native = false;
  /// Operators that the entry module lacks, and that the backend has no other way to run.
  std::vector<std::string> missing_operators{};
  /// In bytes, of a device that can tell.
  std::optional<std::int64_t> free_memory{};
  /// Which memory guards cannot work, and why.
  std::string checks_off{};
  /// What not every backend has: "graphs", "waits" if it can tell them, each `prepare_` function,
  /// and "function.parameter" for each parameter with `needed_by`.
  std::vector<std::string> abilities{};

  bool has(std::string_view ability) const { return std::ranges::count(abilities, ability) > 0; }
};

/// What the dispatcher prints for each operator, and the device's key in those tables.
struct DispatchTables {
  std::string key;
  std::map<std::string, std::string> tables;
};

struct TimeLimits {
  /// For each call.
  double timeout;
  /// For all calls together. Calls without a reply by then are dropped.
  Clock::time_point deadline = Clock::time_point::max();
};

/// Runs calls in a worker process. Each method starts a worker if there is none, and throws
/// RunError if it cannot.
class Runner {
 public:
  virtual ~Runner() = default;

  virtual const Hello& hello() = 0;
  /// The outcomes, in order. They end early after a crash or a hang, at the deadline and on an
  /// interrupt, and the worker is then gone.
  virtual std::vector<Outcome> run(std::span<const protocol::Call* const> calls,
                                   TimeLimits limits) = 0;
  virtual DispatchTables dispatch(const std::vector<std::string>& operators) = 0;
  /// The next call gets a fresh worker.
  virtual void discard_worker() = 0;
};

using RunnerFactory = std::function<std::unique_ptr<Runner>(const Launch&, double startup_timeout)>;

}  // namespace bagcheck
