#pragma once

#include "results/report.hpp"

// Finds what a baseline ran and a later run left out.
namespace bagcheck {

struct CoverageRules {
  LostCoverage lost_coverage = LostCoverage::Fails;
  /// The user chose the backends, or the filter and the source, knowing the baseline. What that
  /// leaves out gets only a notice.
  bool chosen_backends = false;
  bool chosen_selection = false;
};

struct EarlierRun {
  const Selection& selection;
  const BackendReport& backend;
};

/// Adds to the backend's lost coverage and notices.
void find_lost_coverage(const EarlierRun& old, const Selection& selection, BackendReport& now,
                        const CoverageRules& rules);

/// A backend that has vanished is listed under the first one that is left.
void find_lost_backends(const Report& baseline, Report& current, const CoverageRules& rules);

}  // namespace bagcheck
