#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace bagcheck {

struct CoverageCount {
  std::int64_t valid = 0;
  std::int64_t covered = 0;
};

/// Which combinations of the generators' choices occurred in a case that would show a fault.
struct Coverage {
  static constexpr std::size_t kListedHoles = 50;

  CoverageCount pairs;
  CoverageCount triples;
  /// The first few combinations that did not.
  std::vector<std::string> holes;
};

}  // namespace bagcheck
