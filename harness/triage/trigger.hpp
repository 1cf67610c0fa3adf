#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "query/condition.hpp"
#include "triage/symptom_checker.hpp"

namespace bagcheck {

struct Trigger {
  Condition condition;
  /// Options with which the minimal case has the same right result and another wrong one.
  std::vector<Term> other_faults;

  /// One of those that a case has, if any.
  std::optional<Term> option_of_other_fault(const Features& features) const;
};

struct TriggerBudget {
  /// In runs of a small case.
  std::int64_t runs;
  /// How many of the cases may fail. That is what costs a worker, or many runs.
  std::int64_t failures;
};

/// Runs each neighbour of the minimal case, and then random cases on both sides of the best
/// condition so far. The same minimal case gives the same trigger.
Trigger find_trigger(const Case& minimal, SymptomChecker& checker, const Method& method,
                     TriggerBudget budget);

}  // namespace bagcheck
