#pragma once

#include <filesystem>
#include <string>

namespace bagcheck {

/// Where the programs are that the harness starts.
struct Installation {
  /// Holds the native runner and the sample device, if they were built.
  std::filesystem::path libexec;
  /// For Python backends whose profile names no interpreter.
  std::string python;

  /// The installation whose `bagcheck` program is in the folder `bin`.
  static Installation around(const std::filesystem::path& bin);
  static Installation of_this_program();

  std::filesystem::path native_runner() const { return libexec / "bagcheck-native-runner"; }
  std::filesystem::path guard_library() const {
    return (libexec / "../../lib/bagcheck/libbagcheck_guard.so").lexically_normal();
  }
  /// False, too, on a machine without the libtorch that it was built against.
  bool has_native_runner() const;
};

std::string_view bagcheck_version();

}  // namespace bagcheck
