#pragma once

#include <vector>

#include "generate/choice_facts.hpp"
#include "ops/lookup/options.hpp"

namespace bagcheck::lookup {

/// What each choice says about the features of a valid lookup.
std::vector<ChoiceFact> choice_facts(const ChoiceSpace& space, OpName op);

}  // namespace bagcheck::lookup
