#pragma once

#include "generate/case_generator.hpp"

namespace bagcheck::embedding_bag {

const CaseGenerator& generator();
const CaseGenerator& idiom_generator();
const CaseGenerator& generator_beyond_version_1();
const CaseGenerator& scenario_generator();

}  // namespace bagcheck::embedding_bag
