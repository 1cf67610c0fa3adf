#pragma once

#include <set>
#include <string>

#include "results/report.hpp"

namespace bagcheck::test {

using Ids = std::multiset<std::string>;

/// Of the findings that make the run fail.
inline Ids blocking_ids(const Report& report) {
  Ids ids;
  for (const Finding& finding : report.backends.at(0).findings) {
    if (blocks(finding)) ids.insert(finding.id);
  }
  return ids;
}

}  // namespace bagcheck::test
