#pragma once

#include "ops/oracle_result.hpp"

namespace bagcheck {

/// The common features of a case, and those of its operator.
Features features_of(const Case& test_case);
/// Quicker, where the validity is at hand.
Features features_of(const Case& test_case, const Validity& validity);

/// Adds what this tensor holds to the features that are about values.
void describe_values(const Tensor& tensor, Features& features);

/// Finite, and more than bfloat16's precision or float16's range can hold.
bool is_wide(double value);

}  // namespace bagcheck
