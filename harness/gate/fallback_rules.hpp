#pragma once

#include <vector>

#include "results/report.hpp"

namespace bagcheck {

/// Short conditions that between them match every cell that only fell back, and none that ran
/// natively.
std::vector<FallbackRule> fallback_rules(const ExecutionTable& table);
/// Those of both of its tables.
void add_fallback_rules(BackendReport& backend);

/// The same for the cells that were native in `before` and fall back in `after`.
///
/// Where falling back depends on more than a cell's options, runs with other cases can put a cell
/// on different sides; `same_cases` says that this cannot have happened.
std::vector<FallbackRule> lost_kernels(const ExecutionTable& before, const ExecutionTable& after,
                                       bool same_cases);

/// The same for the cells that fell back and are now native.
std::vector<FallbackRule> gained_kernels(const ExecutionTable& before, const ExecutionTable& after);

}  // namespace bagcheck
