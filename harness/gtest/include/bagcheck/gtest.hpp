#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace bagcheck::gtest {

/// Later releases only add members, at the end and with defaults.
struct Options {
  /// Names of built-in backends or paths of profiles; at least one.
  std::vector<std::string> backends;
  /// Folders with named cases of your own, which join the built-in ones.
  std::vector<std::string> named_folders;
  std::uint64_t seed = 0;
  /// How many cases to generate for each backend; if unset, as many as `bagcheck run` does.
  std::optional<std::int64_t> cases;
  /// How many tests the generated cases are divided among.
  int slices = 4;
};

/// Registers one test suite for each backend, and starts no runner. Call it before RUN_ALL_TESTS().
/// Throws std::invalid_argument for a bad option, profile or case file.
void register_suite(const Options& options);

}  // namespace bagcheck::gtest
