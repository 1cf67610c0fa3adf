#pragma once

#include <algorithm>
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
  /// Whether they may allow a case of which only these features are known. The others are absent.
  bool may_allow(const Features& known) const {
    return !any_matches(excluded, known) &&
           std::ranges::all_of(only.terms(), [&](const Term& term) {
             return known[term.feature] == kAbsent || term.allows(known[term.feature]);
           });
  }
  template <typename Value>
  bool may_allow(Feature feature, Value value) const {
    Features known;
    known.set(feature, value);
    return may_allow(known);
  }
  /// What is left to meet for a case from which the caller makes one with these features.
  Constraints apart_from(const std::vector<Feature>& features) const {
    Constraints rest = *this;
    for (const Feature each : features) rest.only.drop(each);
    return rest;
  }
};

}  // namespace bagcheck
