#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace bagcheck::test {

/// One reader, with what the harness goes on to do with what it has read.
struct FuzzTarget {
  std::string_view name;
  /// Whether the reader took the bytes. Any exception that comes out is a bug.
  bool (*accepts)(std::string_view bytes);
  /// Inputs that it takes, for the fuzzer to start from.
  std::vector<std::string> (*seeds)();
};

std::span<const FuzzTarget> fuzz_targets();

/// Throws if there is none of this name.
const FuzzTarget& fuzz_target(std::string_view name);

}  // namespace bagcheck::test
