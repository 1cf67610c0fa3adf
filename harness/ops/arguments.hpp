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

/// A parameter that takes the name of one of these enumerators, by default the first.
template <typename Enum>
Parameter choice_among(std::string_view name, std::span<const Enum> values) {
  Parameter parameter{.name = name,
                      .type = ParameterType::Choice,
                      .default_value = EnumValue{name_of(values.front())}};
  for (const Enum value : values) parameter.choices.push_back({name_of(value)});
  return parameter;
}

template <typename Enum>
Parameter choice_among(std::string_view name) {
  std::vector<Enum> all;
  while (all.size() < names_of<Enum>().size()) all.push_back(static_cast<Enum>(all.size()));
  return choice_among<Enum>(name, all);
}

/// The argument of such a parameter.
template <typename Enum>
Enum chosen(const Case& test_case, std::string_view parameter) {
  return static_cast<Enum>(
      *find_name(argument_of<EnumValue>(test_case, parameter)->name, names_of<Enum>()));
}

/// Leaves out an argument that is the parameter's default.
template <typename Value>
void set_argument(Case& test_case, std::string_view parameter, const Value& value) {
  const std::size_t slot = test_case.signature->slot_of(parameter);
  test_case.arguments.resize(test_case.signature->parameters.size());
  const bool is_default = test_case.parameter(slot).default_value == Argument(value);
  test_case.arguments[slot] = is_default ? Argument() : Argument(value);
}

template <typename Value>
void set_argument(Case& test_case, std::string_view parameter, const std::optional<Value>& value) {
  if (value) set_argument(test_case, parameter, *value);
}

}  // namespace bagcheck
