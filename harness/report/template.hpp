#pragma once

#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "support/json.hpp"

// The files in report/templates/ are fmt format strings whose named arguments come from JSON.
//
//   {name}           the value, escaped
//   {name:BODY}      BODY for each item of a list, or once for another value that `is_present`
//   {name:?BODY}     BODY once if the value is present
//   {name:!BODY}     BODY once if it is not
//   {filter:BODY}    BODY, passed through the filter instead of being escaped
//   {include:FILE}   another template
//   {# text}         a comment, on a line of its own
//   {{ and }}        braces; within a BODY they must pair up
//
// A BODY also sees the members of its object, or else its list's item as `item`. A line that only
// opens a BODY, closes one or includes a file leaves no line behind.
namespace bagcheck {

using TextFilter = std::function<std::string(std::string_view)>;

/// How values become text in one output format.
struct TextFormat {
  TextFilter escape;
  std::map<std::string, TextFilter> filters{};
};

/// The content of a file in report/templates/.
std::string_view template_file(std::string_view name);

/// False for null, false, 0, "" and an empty list.
bool is_present(const Json& value);

/// Throws if the template uses a name that `data` lacks.
std::string render_text(std::string_view text, const Json& data, const TextFormat& format);

/// Fills in report/templates/NAME.tmpl.
std::string render(std::string_view name, const Json& data, const TextFormat& format);

/// A JSON list of `convert(item)` for each item.
template <typename Range, typename Convert>
Json json_list(const Range& items, Convert convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(std::invoke(convert, item));
  return list;
}

}  // namespace bagcheck
