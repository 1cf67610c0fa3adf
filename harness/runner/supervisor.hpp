#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runner/runner.hpp"
#include "support/child_process.hpp"

namespace bagcheck {

struct Invocation {
  std::vector<std::string> argv;
  /// On top of the harness's own environment.
  std::map<std::string, std::string> env;
  /// The Python runner's sources, passed as an unnamed file. Empty for the native runner.
  std::string_view sources;
};

/// A runner's long-lived process, which loads torch once and forks one worker at a time. It and
/// each worker lead a process group, so that the processes that they start are killed with them.
class Supervisor {
 public:
  explicit Supervisor(const Invocation& invocation);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();

  /// False if the supervisor is lost: dead, or silent until the deadline.
  bool spawn(const Descriptor& requests, const Descriptor& replies, Clock::time_point deadline);
  bool lost() const { return lost_; }

  /// How the worker ended, if it has: "is killed by SIGSEGV (Segmentation fault)".
  std::optional<std::string> worker_exit();
  /// Whether that was by SIGABRT.
  bool worker_aborted() const { return worker_aborted_; }
  void kill_worker();
  /// How the supervisor itself ended, if it has.
  std::optional<std::string> own_exit();

  /// Readable when the supervisor or a worker has printed something.
  int log_descriptor() const { return log_open_ ? log_pipe_.get() : -1; }
  void read_log();
  /// The tail of what was printed since the last call.
  std::string take_log();

 private:
  std::optional<std::int64_t> ask(protocol::Command command, std::span<const int> descriptors,
                                  Clock::time_point deadline);

  Descriptor control_;
  Descriptor log_pipe_;
  bool log_open_ = true;
  std::string log_;
  std::optional<ChildProcess> process_;
  pid_t worker_ = -1;
  bool worker_aborted_ = false;
  bool lost_ = false;
  bool has_answered_ = false;
};

}  // namespace bagcheck
