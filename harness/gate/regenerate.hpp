#pragma once

#include <optional>
#include <vector>

#include <functional>
#include <span>
#include "gate/draft.hpp"

// A report holds only the keys of its cases. These generate the cases again; they need no torch.
namespace bagcheck {

/// Visits the generated cases of all shards in turn, until `visit` returns false.
void regenerate_while(const Selection& selection, const std::function<bool(const Case&)>& visit);

/// Of the cases that ran on the backend, as far as they are found. Those of --named are not, and
/// another release's seed gives other cases.
FeaturesByKey regenerate_features(const Report& report, const BackendReport& backend);

/// The smallest of the wanted cases that is found, in the selections or among `listed`.
std::optional<Case> regenerate_smallest(std::span<const Selection> selections,
                                        const CaseKeys& wanted, const std::vector<Case>& listed);

}  // namespace bagcheck
