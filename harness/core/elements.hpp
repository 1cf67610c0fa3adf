#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/dtype.hpp"

namespace bagcheck {

/// Writes values that the dtype can hold in its own bit patterns.
void pack(std::span<const double> values, DType dtype, char* out);

std::vector<double> unpack(std::string_view bytes, DType dtype);

}  // namespace bagcheck
