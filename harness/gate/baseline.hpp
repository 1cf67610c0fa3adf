#pragma once

#include <vector>

#include "core/record.hpp"
#include "results/report.hpp"

namespace bagcheck {

/// One backend of an earlier report, to look cases and findings up in.
class Baseline {
 public:
  /// `version` is the report's. `old` must outlive this.
  Baseline(const BackendReport& old, const std::string& version);

  const Record& record() const { return record_; }

  /// How a failure of `finding` differs from the baseline, and the mode with the clearest
  /// difference.
  std::pair<Change, const FailureMode*> change_of(CaseKey key, const Failure& failure,
                                                  const Finding& finding) const;

  /// Whether old findings account for this one, going by symptoms and triggers. That decides for
  /// cases that never ran.
  bool continues(const Finding& finding) const;
  /// Whether a case with these features is likely to show an old finding.
  bool is_near_old_bug(const Features& features) const;

  /// False for a finding that an expectation excuses, unless the baseline had that expectation too:
  /// a new expectation is how a change is accepted.
  bool applies_to(const Finding& finding) const;

 private:
  const BackendReport& old_;
  Record record_;
  /// Without the failures that expectations excused.
  Record unexcused_;
};

/// Whether the two may be one bug.
bool is_related(const Finding& now, const Finding& old);

/// The backend of `baseline` with this name; or its only one, if the new run's `backends` is 1 too.
const BackendReport* counterpart_in(const Report& baseline, const std::string& name,
                                    std::size_t backends);

}  // namespace bagcheck
