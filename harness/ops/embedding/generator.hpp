#pragma once

#include "generate/case_generator.hpp"

namespace bagcheck::embedding {

const CaseGenerator& generator();
const CaseGenerator& idiom_generator();

}  // namespace bagcheck::embedding
