#include "model/text.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>

namespace bagcheck {

std::string printable(std::string_view bytes) {
  using nlohmann::json;
  std::string text = json::parse(json(bytes).dump(-1, ' ', false, json::error_handler_t::replace))
                         .get<std::string>();
  std::ranges::replace_if(
      text,
      [](unsigned char byte) { return std::iscntrl(byte) != 0 && byte != '\n' && byte != '\t'; },
      ' ');
  // Valid UTF-8, but XML forbids both.
  for (const std::string_view noncharacter : {"\xEF\xBF\xBE", "\xEF\xBF\xBF"}) {
    for (auto at = text.find(noncharacter); at != std::string::npos;
         at = text.find(noncharacter, at)) {
      text.replace(at, noncharacter.size(), "\xEF\xBF\xBD");
    }
  }
  return text;
}

std::string shortened(std::string_view text, std::size_t length) {
  const std::string_view line = text.substr(0, text.find('\n'));
  return printable(line.substr(0, length)) + (line.size() > length ? "..." : "");
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string shell_word(std::string_view text) {
  const auto harmless = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("_-+./:=,@").find(letter) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, harmless)) return std::string(text);
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return word + "'";
}

std::uint64_t digest_of(std::string_view bytes) {
  std::uint64_t digest = 0xcbf29ce484222325;
  for (const char byte : bytes) {
    digest = (digest ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  }
  return digest;
}

}  // namespace bagcheck
