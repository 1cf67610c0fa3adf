#pragma once

#include "generate/case_generator.hpp"

namespace bagcheck::embedding {

const CaseGenerator& generator();
const CaseGenerator& idiom_generator();
const CaseGenerator& usage_generator();
const CaseGenerator& scenario_generator();

}  // namespace bagcheck::embedding
