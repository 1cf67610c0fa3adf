#pragma once

#include <map>
#include <tuple>

#include "triage/repeat.hpp"

namespace bagcheck {

/// Assigns each failure of one backend to a finding, and investigates those that none explains.
/// There is a finding for each symptom and trigger; `fold_findings` joins them by cause at the end.
class CauseFinder {
 public:
  /// A position in `findings`.
  using Cause = std::size_t;

  /// Told in words when an investigation begins, and what it has found when it ends.
  using Listener = std::function<void(std::string)>;

  CauseFinder(Backend& backend, const Repeater& repeater, std::vector<Finding>& findings,
              Listener on_investigation)
      : backend_(backend),
        repeater_(repeater),
        findings_(findings),
        on_investigation_(std::move(on_investigation)) {}

  Cause of_expected(const Observation& observation);
  Cause of_unexpected(const Observation& observation);
  /// Without any further run: a finding that holds the case as it is.
  Cause as_it_is(const Observation& observation);
  /// Runs those cases again that failed before their symptom was known to be flaky.
  void doubt_first_failures();

 private:
  Cause of_discrepancy(const Observation& observation, const Discrepancy& discrepancy);
  std::optional<Cause> known_cause(const Observation& observation, const Discrepancy& discrepancy);
  /// One finding for all the cases that an expectation explains, or all that contradict it.
  Cause under_expectation(const Observation& observation, const Expectation& expectation);
  Cause add(Finding finding);

  Backend& backend_;
  const Repeater& repeater_;
  std::vector<Finding>& findings_;
  Listener on_investigation_;
  std::map<std::tuple<const Expectation*, const Signature*, Symptom, Grade>, Cause>
      under_expectations_;
  std::map<std::pair<const Signature*, Symptom>, int> investigations_;
  std::map<Cause, std::vector<Case>> first_failures_;
};

/// Marks the finding as one that the expectation excuses.
void mark_expected(Finding& finding, const Expectation& expectation, bool inherited);

}  // namespace bagcheck
