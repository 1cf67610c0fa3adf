// HTML and XML, in which text is escaped unless it is marked as markup.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace bagcheck {

struct Markup {
  std::string text;

  Markup& operator+=(const Markup& more) {
    text += more.text;
    return *this;
  }
};

/// For the content of an element, or for a quoted attribute.
std::string xml_escaped(std::string_view text);

template <typename Value>
std::string as_markup(const Value& value) {
  if constexpr (std::is_same_v<Value, Markup>) {
    return value.text;
  } else if constexpr (std::is_arithmetic_v<Value>) {
    return fmt::to_string(value);
  } else {
    return xml_escaped(value);
  }
}

template <typename>
using AsString = std::string;

/// As fmt::format, with each argument escaped unless it is Markup.
template <typename... Args>
Markup markup(fmt::format_string<AsString<Args>...> format, const Args&... arguments) {
  return {fmt::format(format, as_markup(arguments)...)};
}

template <typename Range, typename Convert>
Markup markup_of_each(const Range& items, Convert convert) {
  Markup all;
  for (const auto& item : items) all += convert(item);
  return all;
}

inline Markup only_if(bool shown, const Markup& content) { return shown ? content : Markup(); }

/// Nothing if the text is empty.
inline Markup markup_if_any(fmt::format_string<std::string> format, std::string_view text) {
  return only_if(!text.empty(), markup(format, text));
}

}  // namespace bagcheck
