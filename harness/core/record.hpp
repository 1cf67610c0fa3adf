#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/case.hpp"
#include "core/failure.hpp"

namespace bagcheck {

/// How a failure compares with what a record holds of its case. The surest change comes last.
enum class Change { None, NeverRan, FailedOtherwise, PassedBefore };

/// How given cases came out: what a baseline, an expectation's `seen` and a golden file all hold.
struct Record {
  /// An empty `op` stands for any operator.
  void add_failure(std::string_view op, CaseKey key, const Failure& failure);

  bool empty() const { return failed.empty() && passed.empty(); }
  bool has(CaseKey key) const { return failed.contains(key) || passed.contains(key); }
  /// Whether some case of the operator showed the symptom, at least this unreliably.
  bool knows(std::string_view op, const Symptom& symptom, Repeat least = Repeat::Always) const;
  /// Such a bug may also decide between two outcomes that are both allowed.
  bool has_flaky_bug(std::string_view op) const;
  /// Releases before 0.3.0 knew less of how cases repeat, and had wider bounds for 16-bit dtypes.
  bool is_outdated() const;
  /// False if the case was judged by such bounds, so that its outcome cannot be compared.
  bool is_valid_for(const Case& test_case) const;

  /// The comparison of all three gates, for one `mode` of a case's `failure`.
  Change change_of(std::string_view op, CaseKey key, const Failure& failure,
                   const FailureMode& mode) const;
  Change change_of(const Case& test_case, CaseKey key, const Failure& failure,
                   const FailureMode& mode) const;

  Failures failed;
  CaseKeys passed;
  /// Of the bagcheck that judged the cases. Empty if the file does not say, as old ones do not.
  std::string version;
  /// The least reliable way in which each symptom of each operator has shown.
  std::map<std::pair<std::string_view, Symptom>, Repeat> symptoms{};
};

}  // namespace bagcheck
