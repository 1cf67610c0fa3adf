#include "report/program/filters.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "core/memory_fault.hpp"
#include "report/program/literals.hpp"
#include "support/text.hpp"

namespace bagcheck::program {
namespace {

constexpr std::size_t kLineWidth = 96;

/// One line of comment, whatever the text holds.
std::string comment(Language language, std::string_view text) {
  std::string line = printable(text);
  std::ranges::replace(line, '\n', ' ');
  // In C++ a backslash at the end would swallow the next line.
  line.erase(line.find_last_not_of("\\ \t") + 1);
  return fmt::format("{} {}", language == Language::Python ? "#" : "//", line);
}

/// Joins the lines of one statement, and breaks it after commas where it is long. Its string
/// literals must hold no comma.
std::string wrapped(std::string_view lines) {
  std::string joined;
  bool in_indentation = true;
  for (const char letter : lines) {
    in_indentation = letter == '\n' || (in_indentation && letter == ' ');
    if (!in_indentation) joined += letter;
  }
  std::string_view statement = joined;
  std::string text;
  while (statement.size() > kLineWidth) {
    // Python continues a line only within brackets.
    const std::size_t earliest = text.empty() ? statement.find_first_of("([{") : 0;
    std::size_t comma = statement.rfind(", ", kLineWidth - 4);
    if (comma == std::string_view::npos || comma < earliest) comma = statement.find(", ", earliest);
    if (comma == std::string_view::npos) break;
    text.append(statement.substr(0, comma)).append(",\n    ");
    statement.remove_prefix(comma + 2);
  }
  return text.append(statement).append(lines.ends_with('\n') ? "\n" : "");
}

std::string indented(Language language, std::string_view lines) {
  std::string text;
  for (const char letter : lines) {
    const bool starts_line = letter != '\n' && (text.empty() || text.back() == '\n');
    if (starts_line) text.append(language == Language::Python ? 4 : 2, ' ');
    text += letter;
  }
  return text;
}

std::string without_last_comma(std::string_view list) {
  return boost::trim_copy_if(std::string(list), boost::is_any_of(", \n"));
}

std::string memory_fault_pattern() {
  return boost::replace_all_copy(fmt::format("{}", fmt::join(kMemoryFaultPhrases, "|")), " ", ".?");
}

/// Puts an import before the Python code for each standard module that it uses.
std::string with_standard_imports(std::string_view code) {
  std::string imports;
  for (const std::string module : {"contextlib", "ctypes", "importlib", "importlib.util", "json",
                                   "os", "re", "sys", "types"}) {
    // "re." also ends many words.
    if (code.find(module == "re" ? "re.sub(" : module + ".") != std::string_view::npos)
      imports += "import " + module + "\n";
  }
  return imports.append(imports.empty() ? "" : "\n").append(code);
}

}  // namespace

TextFormat text_format(Language language, bool may_raise, bool deterministic) {
  const auto exit_if_refused = [=](std::string_view statements) {
    if (!may_raise || statements.empty()) return std::string(statements);
    statements.remove_suffix(1);  // The template has the last newline.
    return render(
        language == Language::Python ? "python/exit_if_refused.py" : "cpp/exit_if_refused.cpp",
        {{"statements", statements},
         {"memory_fault", string_literal(language, memory_fault_pattern())}},
        text_format(language, false));
  };
  const auto repeat_if_deterministic = [=](std::string_view statements) {
    if (!deterministic) return std::string(statements);
    statements.remove_suffix(1);
    return render(language == Language::Python ? "python/repeated.py" : "cpp/repeated.cpp",
                  {{"statements", statements}}, text_format(language, false));
  };
  return {[](std::string_view literal) { return std::string(literal); },
          {{"string", std::bind_front(string_literal, language)},
           {"comment", std::bind_front(comment, language)},
           {"indent", std::bind_front(indented, language)},
           {"wrap", wrapped},
           {"trim_comma", without_last_comma},
           {"braced", [](std::string_view list) { return "{" + without_last_comma(list) + "}"; }},
           {"exit_if_refused", exit_if_refused},
           {"repeat_if_deterministic", repeat_if_deterministic},
           {"with_standard_imports", with_standard_imports}}};
}

}  // namespace bagcheck::program
