#pragma once

#include <span>
#include <string>
#include <string_view>

#include "report/reproducer.hpp"

// Values as source text.
namespace bagcheck::program {

/// Reads back as the same value of the dtype.
std::string number_literal(Language language, double value, DType dtype);
/// Holds the same bytes, whatever they are.
std::string string_literal(Language language, std::string_view bytes);
std::string dtype_literal(Language language, DType dtype);
std::string list_literal(Language language, std::span<const std::int64_t> numbers);
inline std::string shape_literal(Language language, const Shape& shape) {
  return list_literal(language, {shape.data(), shape.size()});
}
/// An expression for a contiguous tensor on the CPU. A complex one is given as pairs, by a last
/// dimension of 2.
std::string tensor_literal(Language language, std::span<const double> values, const Shape& shape,
                           DType dtype);

std::string zeros_literal(Language language, const Shape& shape, DType dtype);

/// A tensor is the variable of its name.
std::string argument_literal(Language language, std::string_view name, const Argument& argument);

}  // namespace bagcheck::program
