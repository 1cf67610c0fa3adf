#pragma once

#include <optional>
#include <vector>

#include "core/case.hpp"
#include "query/condition.hpp"

namespace bagcheck {

/// The simplest valid case that meets the condition and is not excluded. It is the same on every
/// seed.
/// Where the exclusions leave none to generate, it comes from `example`, a listed case.
std::optional<Case> plainest_case(const Condition& cases, const std::optional<Case>& example,
                                  const std::vector<Condition>& excluded);

}  // namespace bagcheck
