#pragma once

#include <map>
#include <string>
#include <vector>

#include "golden/difference.hpp"

namespace bagcheck::golden {

struct FileDiff {
  std::int64_t same = 0;
  std::int64_t changed = 0;
  /// A line for each difference, under its operator and tensor.
  std::map<std::string, std::vector<std::string>> changes;
  /// The ids of the cases that one file lacks.
  std::vector<std::string> removed;
  std::vector<std::string> added;

  bool empty() const { return changed == 0 && removed.empty() && added.empty(); }
};

/// Cases are matched by their content, whatever their names and order.
FileDiff diff_files(const File& before, const File& after, Match match);

/// The first few lines of each group, and the verdict last.
std::string diff_text(const FileDiff& diff);

}  // namespace bagcheck::golden
