#include "support/text.hpp"
#include "support/names.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <cctype>

namespace bagcheck {

namespace {

bool steers_display(char32_t point) {
  const auto among = [&](char32_t first, char32_t last) { return point >= first && point <= last; };
  const bool control = (point < 0x20 && point != '\n' && point != '\t') || among(0x7f, 0x9f);
  // The line separators, and the marks, overrides and isolates of bidirectional text.
  return control || point == 0x61c || among(0x200e, 0x200f) || among(0x2028, 0x202e) ||
         among(0x2066, 0x2069);
}

}  // namespace

std::string printable(std::string_view bytes) {
  using boost::locale::conv::utf_to_utf;
  using nlohmann::json;
  std::u32string text = utf_to_utf<char32_t>(
      json::parse(json(bytes).dump(-1, ' ', false, json::error_handler_t::replace))
          .get<std::string>());
  std::ranges::replace_if(text, steers_display, U' ');
  // Valid UTF-8, but XML forbids both.
  for (const char32_t noncharacter : {0xfffe, 0xffff}) {
    std::ranges::replace(text, noncharacter, U'\uFFFD');
  }
  return utf_to_utf<char>(text);
}

std::string shortened(std::string_view text, std::size_t length) {
  const std::string_view line = text.substr(0, text.find('\n'));
  return printable(line.substr(0, length)) + (line.size() > length ? "..." : "");
}

std::string error_headline(std::string_view message) {
  std::string text(trimmed(message));
  if (const auto end = text.find('\n'); end != std::string::npos && text[end - 1] == ':') {
    text = text.substr(0, end).append(" ").append(trimmed(std::string_view(text).substr(end)));
  }
  return shortened(text, 300);
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string first_few(std::span<const std::string> ids) {
  const std::size_t named = std::min<std::size_t>(ids.size(), 3);
  std::string text;
  for (const std::string& id : ids.first(named)) {
    text += (text.empty() ? "" : ", ") + shortened(id, 80);
  }
  return named == ids.size() ? text : fmt::format("{} and {} more", text, ids.size() - named);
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

std::string shell_words(std::span<const std::string> words) {
  std::string text;
  for (const std::string& word : words)
    text.append(text.empty() ? "" : " ").append(shell_word(word));
  return text;
}

std::uint64_t digest_of(std::string_view bytes) {
  std::uint64_t digest = 0xcbf29ce484222325;
  for (const char byte : bytes) {
    digest = (digest ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  }
  return digest;
}

std::string digest_text(std::uint64_t digest) { return fmt::format("{:016x}", digest); }

}  // namespace bagcheck
