#pragma once

#include <span>
#include <string>
#include <string_view>

#include "report/reproducer.hpp"

// Values as source text.
namespace bagcheck::program {

inline constexpr Language kCpp = Language::Cpp;
inline constexpr Language kPython = Language::Python;

/// Reads back as the same value of the dtype.
std::string number_literal(Language language, double value, DType dtype);
/// Holds the same bytes, whatever they are.
std::string string_literal(Language language, std::string_view bytes);
std::string dtype_literal(Language language, DType dtype);
std::string list_literal(Language language, std::span<const std::int64_t> numbers);
inline std::string shape_literal(Language language, const Shape& shape) {
  return list_literal(language, {shape.data(), shape.size()});
}
/// An expression for a contiguous tensor on the CPU.
std::string tensor_literal(Language language, std::span<const double> values, const Shape& shape,
                           DType dtype);

/// A tensor is the variable of its name, and an absent argument is "".
std::string argument_literal(Language language, std::string_view name, const Argument& argument);

/// One line of comment, whatever the text holds.
std::string comment(Language language, std::string_view text);
/// The statement, broken after commas where it is long. Its strings must hold none.
std::string wrapped(std::string_view statement);
std::string indented(std::string_view lines, std::size_t columns);

}  // namespace bagcheck::program
