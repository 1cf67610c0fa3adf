#pragma once

#include <array>
#include <boost/describe/enum.hpp>
#include <boost/describe/enumerators.hpp>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace bagcheck {

using Names = std::span<const std::string_view>;

// An enum that is declared with BOOST_DEFINE_ENUM_CLASS has names: its enumerators in snake_case.
// To spell them otherwise, overload one of the next two functions beside the enum.

/// Return '-' for kebab-case.
constexpr char word_separator(auto) { return '_'; }
/// Return a name that cannot be derived from its enumerator, and nothing for the others.
constexpr std::string_view irregular_name(auto) { return {}; }

namespace detail {

using Spelling = std::array<char, 48>;

/// A word starts at a capital that follows a small letter: "BFloat16" is one word.
constexpr Spelling derived_name(std::string_view identifier, char separator) {
  Spelling name{};
  std::size_t size = 0;
  bool after_small_letter = false;
  for (const char letter : identifier) {
    const bool capital = letter >= 'A' && letter <= 'Z';
    if (capital && after_small_letter) name[size++] = separator;
    name[size++] = capital ? static_cast<char>(letter - 'A' + 'a') : letter;
    after_small_letter = letter >= 'a' && letter <= 'z';
  }
  return name;
}

template <template <typename...> typename List, typename... Enumerator>
consteval std::array<Spelling, sizeof...(Enumerator)> derived_names(List<Enumerator...>) {
  return {derived_name(Enumerator::name, word_separator(Enumerator::value))...};
}

// Named after the enum alone: GCC mangles an enumerator's descriptor differently in each unit.
template <typename Enum>
inline constexpr auto kDerivedNames = derived_names(boost::describe::describe_enumerators<Enum>{});

template <typename Enum>
inline constexpr auto kNames = [] {
  std::array<std::string_view, kDerivedNames<Enum>.size()> names{};
  for (std::size_t index = 0; index < names.size(); ++index) {
    const std::string_view irregular = irregular_name(static_cast<Enum>(index));
    names[index] = irregular.empty() ? kDerivedNames<Enum>[index].data() : irregular;
  }
  return names;
}();

}  // namespace detail

/// In the order of the enumerators.
template <typename Enum>
constexpr Names names_of() {
  return detail::kNames<Enum>;
}

template <typename Enum>
constexpr std::string_view name_of(Enum value) {
  return names_of<Enum>()[static_cast<std::size_t>(value)];
}

/// Ignores case, surrounding blanks, a "torch." prefix and '-' against '_', and knows PyTorch's
/// other names for dtypes.
std::optional<std::size_t> find_name(std::string_view text, Names names);

/// 'unknown mode "sun"; did you mean "sum"?'
std::string unknown_name(std::string_view what, std::string_view text, Names names);

std::string_view trimmed(std::string_view text);

}  // namespace bagcheck
