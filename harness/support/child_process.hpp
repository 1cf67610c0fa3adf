#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/descriptor.hpp"

namespace bagcheck {

/// A descriptor that a child gets under a fixed number.
struct InheritedDescriptor {
  int number;
  const Descriptor& source;
};

/// A program that runs in a process group of its own, with no input. The whole group is killed once
/// the program is seen to have ended, or when this object is destroyed.
class ChildProcess {
 public:
  /// `env` is added to this process's environment. `output` receives stdout and stderr. Throws
  /// RunError if the program cannot be started.
  ChildProcess(const std::vector<std::string>& argv, const std::map<std::string, std::string>& env,
               const Descriptor& output, const std::array<InheritedDescriptor, 2>& inherited);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  /// As `waitpid` gives it; null while the program runs.
  std::optional<int> wait_status();

 private:
  /// Keeps Boost.Process, which is slow to compile, out of this header.
  struct Handles;
  std::unique_ptr<Handles> handles_;
};

/// What the program prints; "" if it cannot be started.
std::string output_of(const std::vector<std::string>& argv);

/// "exits with status 1", "is killed by SIGSEGV (Segmentation fault)".
std::string wait_status_text(int status);

}  // namespace bagcheck
