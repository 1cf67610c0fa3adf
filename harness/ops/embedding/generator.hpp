#pragma once

#include "generate/case_generator.hpp"

namespace bagcheck::embedding {

const CaseGenerator& generator();

}  // namespace bagcheck::embedding
