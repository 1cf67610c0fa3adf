#pragma once

#include <map>
#include <string>

// A backend's errors and output end up in logs and reports, and may quote what it was given.
namespace bagcheck {

/// With ${NAME} in place of each variable's value. Values as short as "1" or "CPU" stay, and so
/// do words such as "CUDA" on which a verdict may depend.
std::string without_values_of(const std::map<std::string, std::string>& env, std::string text);

/// With # in place of each number. The digits of names such as float16 stay.
std::string without_numbers(std::string_view text);

}  // namespace bagcheck
