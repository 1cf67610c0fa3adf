#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/dtype.hpp"
#include "core/shape.hpp"
#include "support/json_node.hpp"

namespace bagcheck {

/// The double with the fewest digits that rounds to `value` in the dtype: 0.1 for float32's 0.1.
double shortest(double value, DType dtype);

std::string value_text(double value, DType dtype);

/// Nested lists, or one number for rank 0.
Json values_to_json(std::span<const double> values, const Shape& shape, DType dtype);

struct NestedValues {
  Shape shape;
  std::vector<double> values;
};

/// Reads a number or rectangular nested lists, rounded to the dtype.
NestedValues read_values(const JsonNode& node, DType dtype);

/// Reads one element, rounded to the dtype; fails if the dtype cannot hold it.
double read_element(const JsonNode& node, DType dtype);

/// Why the dtype cannot hold the value, or "" if it can.
std::string misfit(double value, DType dtype);

Json shape_to_json(const Shape& shape);
Shape read_shape(const JsonNode& node);
Shape read_shape_up_to(const JsonNode& node, std::int64_t most_elements);

}  // namespace bagcheck
