#pragma once

#include "generate/choice_space.hpp"

namespace bagcheck::lookup::embedding {

/// Narrows the choices that lookups share to those that `embedding` has.
void restrict_choices(ChoiceSpace& space);

}  // namespace bagcheck::lookup::embedding
