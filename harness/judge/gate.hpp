#pragma once

#include <string>
#include <vector>

#include "model/report.hpp"

namespace bagcheck {

/// The backend of `baseline` with this name; or its only one, if the new run's `backends` is 1 too.
const BackendReport* counterpart_in(const Report& baseline, const std::string& name,
                                    std::size_t backends);

/// A second fault can hide behind an old id, but it widens the scope. That is sure to be no
/// accident of sampling only if both runs had the `same` cases.
bool is_new(const Finding& finding, const BackendReport& old, bool same);

/// Whether both runs had the same cases, shards aside.
bool same_cases(const Report& one, const Report& other);

/// Marks each finding as new or not, and records what was fixed and which kernels were lost. The
/// report must be concluded again afterwards.
void apply_baseline(const Report& baseline, Report& current);

/// Expectations that would excuse the backend's findings.
std::vector<Expectation> draft_expectations(const BackendReport& backend);

}  // namespace bagcheck
