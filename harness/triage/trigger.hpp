#pragma once

#include "triage/symptom_checker.hpp"

namespace bagcheck {

/// All that is not plain about a case. In a minimal one, the failure needs each of these.
Condition unusual_features(const Features& features);

struct Trigger {
  Condition condition;
  /// Options with which the minimal case has the same right result and another wrong one.
  std::vector<Term> other_faults;

  /// One of those that a case has, if any.
  std::optional<Term> option_of_other_fault(const Features& features) const;
};

/// The unusual features of a minimal case, widened by the neighbours that fail too and narrowed by
/// those that pass.
Trigger find_trigger(const Case& minimal, SymptomChecker& checker, const Method& method);

}  // namespace bagcheck
