#pragma once

#include <optional>
#include <vector>

#include "ops/capability.hpp"

namespace bagcheck {

/// The simplest valid case of the capability that is not excluded. It is the same on every seed.
/// Where the exclusions leave none to generate, it comes from `example`, a listed case.
std::optional<Case> plainest_case(const Capability& capability, const Case& example,
                                  const std::vector<Condition>& excluded);

}  // namespace bagcheck
