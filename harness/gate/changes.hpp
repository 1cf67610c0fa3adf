#pragma once

#include <string_view>
#include <vector>

#include "gate/lost_coverage.hpp"
#include "results/report.hpp"

// Tells what is new in a run, case by case.
namespace bagcheck {

/// The evidence of a new finding whose case has not run again since it was picked.
inline constexpr std::string_view kNotStored = "not stored";

/// Whether both runs had the same cases, shards aside.
bool same_cases(const Report& one, const Report& other);

/// Marks each finding as new or not, splits off the changes within old ones, and records what was
/// fixed and which kernels and cases were lost. The report must be concluded again afterwards.
/// `listed` are the run's cases that are neither generated nor built in, as far as they are known.
void apply_baseline(const Report& baseline, Report& current, const CoverageRules& rules,
                    const std::vector<Case>& listed = {});

}  // namespace bagcheck
