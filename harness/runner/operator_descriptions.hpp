#pragma once

#include "support/json.hpp"

namespace bagcheck {

/// How to call each operator, as runners get it in their settings. See harness/protocol/README.md.
Json operator_descriptions();

}  // namespace bagcheck
