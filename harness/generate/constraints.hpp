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
  /// Above 1 for a backend that compiles what it runs.
  std::int64_t cases_per_shape = 1;

  bool empty() const { return only.terms().empty() && excluded.empty() && cases_per_shape == 1; }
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

  /// The same, if the cases that the caller makes all have the `known` values.
  Constraints given(const Features& known) const {
    Constraints rest = *this;
    for (const Feature each : all_features()) {
      if (known[each] == kAbsent) continue;
      rest.only.drop(each);
      std::erase_if(rest.excluded, [&](const Condition& condition) {
        return condition.find(each) != nullptr && !condition.find(each)->allows(known[each]);
      });
      for (Condition& condition : rest.excluded) condition.drop(each);
    }
    return rest;
  }
};

}  // namespace bagcheck
