#pragma once

#include <optional>
#include <vector>

#include "gate/draft.hpp"

// A report holds only the keys of its cases. These generate the cases again; they need no torch.
namespace bagcheck {

/// Of the cases that ran on the backend, as far as they are found. Those of --named are not, and
/// another release's seed gives other cases.
FeaturesByKey regenerate_features(const Report& report, const BackendReport& backend);

/// The smallest of the wanted cases that is found, in the report's selection or among `listed`.
std::optional<Case> regenerate_smallest(const Report& report, const CaseKeys& wanted,
                                        const std::vector<Case>& listed);

}  // namespace bagcheck
