#pragma once

#include <vector>

#include "query/condition.hpp"

namespace bagcheck {

/// Which cases a run can use.
struct Constraints {
  Condition only;
  /// What none of its backends supports.
  std::vector<Condition> excluded;

  bool empty() const { return only.terms().empty() && excluded.empty(); }
  bool allow(const Features& features) const {
    return only.matches(features) && !any_matches(excluded, features);
  }
};

}  // namespace bagcheck
