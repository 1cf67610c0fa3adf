#pragma once

#include <optional>
#include <string_view>

#include "core/case.hpp"

// The arguments of a case by name, for an operator that keeps them in typed fields.
namespace bagcheck {

/// The argument, or else the parameter's default. Null if there is neither.
template <typename Value>
std::optional<Value> argument_of(const Case& test_case, std::string_view parameter) {
  if (!test_case.signature->has(parameter)) return std::nullopt;
  const auto* value =
      std::get_if<Value>(&test_case.value_of(test_case.signature->slot_of(parameter)));
  return value != nullptr ? std::optional(*value) : std::nullopt;
}

/// Leaves out an argument that is the parameter's default.
template <typename Value>
void set_argument(Case& test_case, std::string_view parameter, const Value& value) {
  const std::size_t slot = test_case.signature->slot_of(parameter);
  test_case.arguments.resize(test_case.signature->parameters.size());
  if (test_case.parameter(slot).default_value != Argument(value)) test_case.arguments[slot] = value;
}

template <typename Value>
void set_argument(Case& test_case, std::string_view parameter, const std::optional<Value>& value) {
  if (value) set_argument(test_case, parameter, *value);
}

}  // namespace bagcheck
