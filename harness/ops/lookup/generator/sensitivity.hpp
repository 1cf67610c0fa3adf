#pragma once

#include "ops/lookup/generator/recipe.hpp"
#include "ops/lookup/lookup.hpp"

namespace bagcheck::lookup {

/// Whether the lookup really has the recipe's choices, each of them makes a difference, and the
/// oracle pins every element of its results. Coverage counts only such cases.
bool is_sensitive(const Lookup& lookup, const Recipe& recipe);

}  // namespace bagcheck::lookup
