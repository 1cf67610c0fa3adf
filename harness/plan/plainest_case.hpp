#pragma once

#include <optional>
#include <vector>

#include "ops/capability.hpp"

namespace bagcheck {

/// The simplest valid case of the capability that is not excluded. It is the same on every seed.
std::optional<Case> plainest_case(const Capability& capability,
                                  const std::vector<Condition>& excluded);

}  // namespace bagcheck
