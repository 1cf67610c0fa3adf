#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <vector>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/json.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

/// Windows PowerShell and Notepad save UTF-16.
std::string utf8_from_utf16le(std::string_view bytes) {
  std::u16string units;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    units.push_back(static_cast<char16_t>(static_cast<unsigned char>(bytes[at]) |
                                          static_cast<unsigned char>(bytes[at + 1]) << 8));
  }
  return std::filesystem::path(units).string();
}

/// One pass that rewrites the tolerated extensions to strict JSON, keeping lines as they are, and
/// refuses what the parser would let through silently or slowly.
class StrictRewriter {
 public:
  StrictRewriter(std::string_view text, std::string_view source) : text_(text), source_(source) {}

  std::string rewrite() && {
    strict_.reserve(text_.size());
    while (at_ < text_.size()) step();
    return std::move(strict_);
  }

 private:
  void step() {
    const char letter = text_[at_];
    if (letter == '"') return copy_string();
    if (letter == '/' && copy_comment()) return;
    if ((letter == 'N' || letter == 'I' || letter == '-') && replace_constant()) return;
    if (letter == '\0') fail("a NUL byte; save the file as UTF-8 text");
    if (letter == '{' || letter == '[' || letter == ',') count_value();
    if (letter == '{' || letter == '[') open();
    if (letter == '}' || letter == ']') close();
    if (letter == ':') note_key();
    if (letter == ',') comma_ = previous_ == '[' || previous_ == '{' ? kNone : strict_.size();
    if (std::isspace(static_cast<unsigned char>(letter)) == 0) previous_ = letter;
    copy(1);
  }

  void copy(std::size_t size) {
    const std::string_view piece = text_.substr(at_, size);
    strict_ += piece;
    at_ += piece.size();
  }

  void copy_string() {
    std::size_t end = at_ + 1;
    while (end < text_.size() && text_[end] != '"') end += text_[end] == '\\' ? 2 : 1;
    last_string_ = text_.substr(at_, end + 1 - at_);
    previous_ = '"';
    copy(last_string_.size());
  }

  bool copy_comment() {
    const std::string_view rest = text_.substr(at_);
    if (!rest.starts_with("//") && !rest.starts_with("/*")) return false;
    const std::string_view closer = rest[1] == '/' ? "\n" : "*/";
    const std::size_t end = rest.find(closer, 2);
    copy(end == kNone ? rest.size() : end + closer.size());
    return true;
  }

  bool replace_constant() {
    const std::string_view rest = text_.substr(at_);
    // The parser reads -0 as the integer 0.
    const bool negative_zero = rest.starts_with("-0") && previous_ != 'e' && previous_ != 'E' &&
                               rest.substr(2, 1).find_first_of(".eE0123456789") == kNone;
    if (negative_zero) return replace("-0", "-0.0");
    return replace("NaN", R"("nan")") || replace("Infinity", R"("inf")") ||
           replace("-Infinity", R"("-inf")");
  }

  bool replace(std::string_view token, std::string_view replacement) {
    if (!text_.substr(at_).starts_with(token)) return false;
    strict_ += replacement;
    at_ += token.size();
    previous_ = '"';
    return true;
  }

  void count_value() {
    if (++values_ > limits::kJsonValues) {
      fail(fmt::format("more than the limit of {} values in one file", limits::kJsonValues));
    }
  }

  void open() {
    if (keys_.size() >= limits::kJsonDepth) {
      fail(fmt::format("nested deeper than the limit of {} levels", limits::kJsonDepth));
    }
    keys_.emplace_back();
  }

  void close() {
    if (previous_ == ',' && comma_ != kNone) strict_[comma_] = ' ';
    if (!keys_.empty()) keys_.pop_back();
  }

  void note_key() {
    if (keys_.empty() || previous_ != '"') return;
    std::string key(last_string_);
    if (key.find('\\') != kNone) key = Json::parse(key, nullptr, false).dump();
    if (!keys_.back().insert(key).second) {
      fail(fmt::format("the key {} is repeated", shortened(key, 60)));
    }
    if (keys_.back().size() > limits::kKeysPerObject) {
      fail(fmt::format("an object has more than the limit of {} keys", limits::kKeysPerObject));
    }
  }

  [[noreturn]] void fail(std::string_view cause) const {
    const auto line = 1 + std::ranges::count(text_.substr(0, at_), '\n');
    throw InputError(fmt::format("{}: line {}: {}", source_, line, cause));
  }

  static constexpr std::size_t kNone = std::string_view::npos;
  std::string_view text_;
  std::string_view source_;
  std::string strict_;
  std::size_t at_ = 0;
  std::size_t values_ = 0;
  char previous_ = ' ';
  std::size_t comma_ = kNone;
  std::string_view last_string_;
  std::vector<std::set<std::string>> keys_;
};

std::string strict_text(std::string_view text, std::string_view source) {
  if (text.starts_with("\xFF\xFE")) {
    return StrictRewriter(utf8_from_utf16le(text), source).rewrite();
  }
  return StrictRewriter(text, source).rewrite();
}

}  // namespace

Json parse_json(std::string_view text, std::string_view source) {
  try {
    return Json::parse(strict_text(text, source), nullptr, true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    // The line and the column are enough. What was last read may be a secret of a profile's env.
    std::string cause = error.what();
    if (const std::size_t quoted = cause.find("; last read: "); quoted != std::string::npos) {
      cause.erase(quoted);
    }
    throw InputError(
        fmt::format("{}: {}", source, shortened(cause.substr(cause.find("] ") + 2), 300)));
  } catch (const std::filesystem::filesystem_error&) {
    throw InputError(fmt::format("{}: broken UTF-16; save the file as UTF-8", source));
  }
}

bool has_comments(std::string_view text) {
  return !Json::accept(strict_text(text, ""), /*ignore_comments=*/false);
}

Json read_json(const std::filesystem::path& path, std::size_t limit) {
  return parse_json(read_file(path, limit), path.string());
}

}  // namespace bagcheck
