#include "report/program/program.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "report/program/literals.hpp"
#include "support/resources.hpp"
#include "support/text.hpp"

namespace bagcheck::program {

std::string listed(const Words& words) { return fmt::format("{}", fmt::join(words, ", ")); }

std::string Program::quoted(std::string_view text) const {
  return string_literal(language(), text);
}

void Program::add_line(std::string_view text) {
  if (!text.empty()) body_.append(depth_ * (in_python() ? 4 : 2), ' ');
  body_.append(text).append("\n");
}

void Program::add_statement(std::string text) {
  constexpr std::size_t kWidth = 96;
  if (!in_python()) text += ';';
  std::string_view rest = text;
  // Python continues a line only within brackets.
  std::size_t earliest = rest.find_first_of("([{");
  std::string_view indent;
  while (rest.size() > kWidth) {
    std::size_t comma = rest.rfind(", ", kWidth - 4);
    if (comma == std::string_view::npos || comma < earliest) comma = rest.find(", ", earliest);
    if (comma == std::string_view::npos) break;
    line("{}{},", std::exchange(indent, "    "), rest.substr(0, comma));
    rest.remove_prefix(comma + 2);
    earliest = 0;
  }
  line("{}{}", indent, rest);
}

void Program::comment(std::string_view text) {
  std::string words = printable(text);
  std::ranges::replace(words, '\n', ' ');
  // In C++ a backslash at the end would swallow the next line.
  words.erase(words.find_last_not_of("\\ \t") + 1);
  line("{} {}", pick("#", "//"), words);
}

void Program::block(std::string_view start, const Body& body, std::string_view end) {
  add_line(start);
  ++depth_;
  body();
  --depth_;
  if (!in_python()) add_line(end);
}

void Program::ignoring_errors(const Body& body) {
  if (in_python()) import("import contextlib");
  block(pick("with contextlib.suppress(Exception):", "try {"), body,
        "} catch (const std::exception&) {}");
}

void Program::include(std::string_view path) {
  if (!included_.emplace(path).second) return;
  const std::string_view source = resource(fmt::format("runners/{}", path)).value();
  std::string code;
  // Its first line says what the file is for.
  for (const auto part : std::views::split(source.substr(source.find('\n')), '\n')) {
    const std::string_view each(part.begin(), part.end());
    if (each.starts_with("import ") || each.starts_with("from ") || each.starts_with("#include")) {
      import(each);
    } else {
      code.append(each).append("\n");
    }
  }
  parts_ += fmt::format("{}{}", trimmed(code), pick("\n\n\n", "\n\n"));
}

void Program::use(std::string_view name) {
  include(fmt::format("reproducer/{}.{}", name, pick("py", "cpp")));
}

std::string Program::text() const {
  std::string first;
  std::string standard;
  std::string of_torch;
  for (const std::string& each : imports_) {
    const bool is_torch = in_python() && each.find(" torch") != std::string::npos;
    (each.starts_with("from __future__") ? first : is_torch ? of_torch : standard) += each + "\n";
  }
  const auto spaced = [](const std::string& part) { return part.empty() ? "" : part + "\n"; };
  return header_ + spaced(first + standard) + spaced(environment_) + spaced(of_torch) + parts_ +
         body_;
}

}  // namespace bagcheck::program
