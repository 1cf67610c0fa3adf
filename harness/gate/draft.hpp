#pragma once

#include <map>

#include "results/report.hpp"

namespace bagcheck {

/// Of a run's cases. One that is not here is taken to meet every condition.
using FeaturesByKey = std::map<CaseKey, Features>;

/// An expected finding does if a baseline has shown that it has changed.
inline bool needs_draft(const Finding& finding) {
  return (!finding.expected || blocks(finding)) && !finding.fix;
}

/// Expectations that excuse the backend's findings, and as little else as the run can tell.
std::vector<Expectation> draft_expectations(const BackendReport& backend,
                                            const FeaturesByKey& features);

}  // namespace bagcheck
