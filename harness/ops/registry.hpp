#pragma once

#include <span>

#include "ops/operator.hpp"

namespace bagcheck {

std::span<const Operator* const> operators();

const Operator& operator_of(const Case& test_case);

/// Throws InputError for a malformed case. One that PyTorch must refuse is well formed.
Case read_case(const JsonNode& node);

/// Whether the case is within the limits of `--size small`.
bool is_small(const Features& features);

}  // namespace bagcheck
