#pragma once

#include "results/report.hpp"

namespace bagcheck {

/// True for an unexpected finding, and for an expected one that has changed since the baseline.
inline bool needs_draft(const Finding& finding) {
  return (!finding.expected || blocks(finding)) && !finding.fix;
}

/// Expectations that excuse the backend's findings, and as little else as the run can tell.
std::vector<Expectation> draft_expectations(const Report& report, const BackendReport& backend);

}  // namespace bagcheck
