#pragma once

#include "generate/case_generator.hpp"

namespace bagcheck::embedding_bag {

const CaseGenerator& generator();
const CaseGenerator& idiom_generator();
const CaseGenerator& usage_generator();
const CaseGenerator& scenario_generator();
const CaseGenerator& prepared_generator();
const CaseGenerator& compile_generator();

}  // namespace bagcheck::embedding_bag
