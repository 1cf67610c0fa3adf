#pragma once

#include "ops/lookup/rules.hpp"

namespace bagcheck::embedding {

Validity validity(const lookup::Lookup& lookup);

}  // namespace bagcheck::embedding
