#pragma once

#include "ops/operator.hpp"

namespace bagcheck {

/// torch.nn.functional.embedding
const Operator& embedding_operator();

}  // namespace bagcheck
