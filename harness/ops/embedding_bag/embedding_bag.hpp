#pragma once

#include "ops/operator.hpp"

namespace bagcheck {

/// torch.nn.functional.embedding_bag
const Operator& embedding_bag_operator();

}  // namespace bagcheck
