#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <bit>
#include <map>

#include "golden/file.hpp"
#include "support/text.hpp"

namespace bagcheck::golden {
namespace {

std::string canonical_number(const Json& number) {
  const auto value = number.get<double>();
  // A seed has more digits than a double holds.
  const bool is_wide =
      number.is_number_integer() && value >= 0 &&
      (value >= 0x1p64 || static_cast<std::uint64_t>(value) != number.get<std::uint64_t>());
  return is_wide ? compact_json(number) : fmt::format("x{:x}", std::bit_cast<std::uint64_t>(value));
}

void append_canonical(const Json& json, std::string& text, bool is_root) {
  if (json.is_object()) {
    std::map<std::string, const Json*> members;
    for (const auto& member : json.items()) {
      if (member.key() == "$schema" || (is_root && member.key() == "checksum")) continue;
      members[compact_json(member.key())] = &member.value();
    }
    text += '{';
    for (const auto& [key, value] : members) append_canonical(*value, text += key, false);
    text += '}';
  } else if (json.is_array()) {
    text += '[';
    for (const Json& item : json) append_canonical(item, text, false);
    text += ']';
  } else {
    (text += json.is_number() ? canonical_number(json) : compact_json(json)) += ',';
  }
}

}  // namespace

std::uint64_t checksum_of(const Json& file) {
  std::string text;
  append_canonical(file, text, true);
  return digest_of(text);
}

}  // namespace bagcheck::golden
