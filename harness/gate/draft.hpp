#pragma once

#include "results/report.hpp"

namespace bagcheck {

/// An expected finding does if a baseline has shown that it has changed.
inline bool needs_draft(const Finding& finding) {
  return (!finding.expected || blocks(finding)) && !finding.fix;
}

/// Expectations that excuse the backend's findings, and as little else as the run can tell.
std::vector<Expectation> draft_expectations(const Report& report, const BackendReport& backend);

}  // namespace bagcheck
