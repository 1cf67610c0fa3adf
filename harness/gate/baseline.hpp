#pragma once

#include <functional>
#include <map>

#include "results/report.hpp"

// Tells what is new in a run, case by case.
namespace bagcheck {

/// The backend of `baseline` with this name; or its only one, if the new run's `backends` is 1 too.
const BackendReport* counterpart_in(const Report& baseline, const std::string& name,
                                    std::size_t backends);

/// Whether both runs had the same cases, shards aside.
bool same_cases(const Report& one, const Report& other);

/// One backend of a baseline, to look cases and findings up in.
class Baseline {
 public:
  explicit Baseline(const BackendReport& old);

  /// How a failing case compares with its earlier self.
  enum class Change { NeverRan, None, PassedBefore, FailedOtherwise };

  /// `finding` is the one that the case is counted under now.
  Change change_of(CaseKey key, const Failure& failure, const Finding& finding) const;
  /// Null if the case did not fail.
  const Failure* failure_of(CaseKey key) const;
  /// The old findings that this one continues, going by symptoms and triggers; none if it is new.
  std::vector<const Finding*> predecessors_of(const Finding& finding) const;
  /// False for a finding that an expectation excuses, unless the baseline had that entry too: a new
  /// entry is how a change is accepted.
  bool applies_to(const Finding& finding) const;

 private:
  const BackendReport& old_;
  std::map<CaseKey, const Finding*> failed_;
  std::map<CaseKey, Symptom> examples_;
};

struct BaselineOptions {
  LostCoverage lost_coverage = LostCoverage::Fails;
  /// The user chose the backends, or the filter and the source, knowing the baseline. What that
  /// leaves out gets only a notice.
  bool chosen_backends = false;
  bool chosen_selection = false;
  /// Gives the smallest of these cases of the run, if it can. A report holds only their keys.
  std::function<std::optional<Case>(const CaseKeys&)> regenerate{};
};

/// Marks each finding as new or not, splits off the changes within old ones, and records what was
/// fixed and which kernels and cases were lost. The report must be concluded again afterwards.
void apply_baseline(const Report& baseline, Report& current, const BaselineOptions& options);

}  // namespace bagcheck
