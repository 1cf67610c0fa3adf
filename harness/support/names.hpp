#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace bagcheck {

using Names = std::span<const std::string_view>;

/// Specialised with `static constexpr std::array kNames`, in the order of the enumerators.
template <typename Enum>
struct EnumNames;

template <typename Enum>
constexpr std::string_view name_of(Enum value) {
  return EnumNames<Enum>::kNames[static_cast<std::size_t>(value)];
}

/// Ignores case, surrounding blanks, a "torch." prefix and '-' against '_', and knows PyTorch's
/// other names for dtypes.
std::optional<std::size_t> find_name(std::string_view text, Names names);

/// 'unknown mode "sun"; did you mean "sum"?'
std::string unknown_name(std::string_view what, std::string_view text, Names names);

std::string_view trimmed(std::string_view text);

}  // namespace bagcheck
