#pragma once

#include <string_view>
#include <vector>

#include "results/finding.hpp"

// Decides which findings have one cause.
namespace bagcheck {

/// Whether two errors may come from one place, as they share most of their words. A text that is
/// empty goes with any.
bool errors_alike(std::string_view one, std::string_view other);

/// The causal terms, without those that only say that the symptom's tensor exists.
Condition terms_of_cause(const Condition& condition, const Symptom& symptom);

/// Joins findings that have one cause. The result does not depend on which was found first.
void fold_findings(std::vector<Finding>& findings);

}  // namespace bagcheck
