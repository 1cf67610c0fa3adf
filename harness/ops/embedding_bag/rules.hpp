#pragma once

#include "ops/lookup/rules.hpp"

namespace bagcheck::embedding_bag {

Validity validity(const lookup::Lookup& lookup);

}  // namespace bagcheck::embedding_bag
