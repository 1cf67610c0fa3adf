#include "support/names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <numeric>
#include <vector>

#include "support/text.hpp"

namespace bagcheck {
namespace {

std::string canonical_spelling(std::string_view text) {
  static const std::map<std::string, std::string, std::less<>> aliases = {
      {"half", "float16"}, {"float", "float32"}, {"double", "float64"}, {"long", "int64"},
      {"int", "int32"},    {"short", "int16"},   {"fp16", "float16"},   {"bf16", "bfloat16"},
      {"fp32", "float32"}, {"fp64", "float64"}};
  std::string spelling(trimmed(text));
  for (char& letter : spelling) {
    letter =
        letter == '-' ? '_' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  constexpr std::string_view kPrefix = "torch.";
  if (spelling.starts_with(kPrefix)) spelling.erase(0, kPrefix.size());
  const auto alias = aliases.find(spelling);
  return alias == aliases.end() ? spelling : alias->second;
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const auto first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

std::optional<std::size_t> find_name(std::string_view text, Names names) {
  auto found = std::ranges::find(names, text);
  if (found == names.end()) {
    found = std::ranges::find(names, canonical_spelling(text), canonical_spelling);
  }
  if (found == names.end()) return std::nullopt;
  return found - names.begin();
}

std::string unknown_name(std::string_view what, std::string_view text, Names names) {
  const std::string shown = shortened(text, 60);
  const std::string spelling = canonical_spelling(shown);
  const auto distance = [&](std::string_view name) {
    const std::string known = canonical_spelling(name);
    const bool abbreviated = spelling.size() > 2 && known.starts_with(spelling);
    return std::min(edit_distance(spelling, known), abbreviated ? 2 : std::string::npos);
  };
  const auto nearest = std::ranges::min_element(names, {}, distance);
  if (nearest != names.end() && distance(*nearest) <= 2 + spelling.size() / 8) {
    return fmt::format(R"(unknown {} "{}"; did you mean "{}"?)", what, shown, *nearest);
  }
  return fmt::format(R"(unknown {} "{}"; known: {})", what, shown, fmt::join(names, ", "));
}

}  // namespace bagcheck
