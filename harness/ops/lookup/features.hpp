#pragma once

#include "ops/lookup/lookup.hpp"

namespace bagcheck::lookup {

Features features_of(const Lookup& lookup, Rule broken_rule);

/// Finite, and more than bfloat16's precision or float16's range can hold.
bool is_wide(double value);

}  // namespace bagcheck::lookup
