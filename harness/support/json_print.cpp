#include <nlohmann/json.hpp>

#include <algorithm>

#include "support/json.hpp"

namespace bagcheck {
namespace {

constexpr std::size_t kLineWidth = 100;

/// Appends `json` on one line, and gives up once `line` is longer than `room`.
bool append_inline(const Json& json, std::string& line, std::size_t room) {
  if (!json.is_structured()) {
    line += compact_json(json);
    return line.size() <= room;
  }
  line += json.is_array() ? '[' : '{';
  for (auto item = json.begin(); item != json.end(); ++item) {
    if (item != json.begin()) line += ", ";
    if (json.is_object()) line += compact_json(item.key()) + ": ";
    if (!append_inline(*item, line, room)) return false;
  }
  line += json.is_array() ? ']' : '}';
  return line.size() <= room;
}

void append_wrapped(const Json& scalars, std::string& text, const std::string& margin) {
  std::size_t column = kLineWidth;
  for (auto item = scalars.begin(); item != scalars.end(); ++item) {
    const std::string word = compact_json(*item) + (item + 1 == scalars.end() ? "" : ",");
    const bool fits = column + word.size() < kLineWidth;
    text += (fits ? " " : margin) + word;
    column = (fits ? column + 1 : margin.size()) + word.size();
  }
}

void append_indented(const Json& json, std::string& text, std::size_t indent,
                     std::span<const std::string_view> flat_keys) {
  std::string line;
  const bool fits = append_inline(json, line, kLineWidth - std::min(indent + 12, kLineWidth));
  if (!json.is_structured() || json.empty() || (fits && indent > 0)) {
    text += line;
    return;
  }
  const std::string margin = "\n" + std::string(indent + 2, ' ');
  text += json.is_array() ? '[' : '{';
  if (json.is_array() &&
      std::all_of(json.begin(), json.end(), [](const Json& item) { return item.is_primitive(); })) {
    append_wrapped(json, text, margin);
  } else {
    for (auto item = json.begin(); item != json.end(); ++item) {
      text += (item == json.begin() ? "" : ",") + margin;
      if (json.is_object()) text += compact_json(item.key()) + ": ";
      if (json.is_object() && std::ranges::count(flat_keys, item.key()) > 0) {
        std::string whole;
        append_inline(*item, whole, std::string::npos);
        text += whole;
      } else {
        append_indented(*item, text, indent + 2, flat_keys);
      }
    }
  }
  text += "\n" + std::string(indent, ' ') + (json.is_array() ? ']' : '}');
}

}  // namespace

std::string compact_json(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string pretty_json(const Json& json, std::span<const std::string_view> flat_keys) {
  std::string text;
  append_indented(json, text, 0, flat_keys);
  return text + "\n";
}

}  // namespace bagcheck
