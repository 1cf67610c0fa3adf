#pragma once

#include <fmt/format.h>

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "report/program/value_writer.hpp"

namespace bagcheck::program {

using Words = std::vector<std::string>;

/// "a, b, c"
std::string listed(const Words& words);

/// The text of a reproducer, as it is written. Whatever comes from a case or a profile must be a
/// literal of the language, or go through `comment`.
class Program {
 public:
  using Body = std::function<void()>;

  explicit Program(ValueWriter& values) : values_(values) {}

  ValueWriter& values() const { return values_; }
  Language language() const { return values_.language(); }
  bool in_python() const { return language() == Language::Python; }
  std::string_view pick(std::string_view python, std::string_view cpp) const {
    return in_python() ? python : cpp;
  }
  std::string quoted(std::string_view text) const;

  /// One line, as it is.
  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args&&... arguments) {
    add_line(fmt::format(format, std::forward<Args>(arguments)...));
  }
  /// Ends it with a semicolon in C++, and breaks it after commas where it is long. Its string
  /// literals must hold no comma.
  template <typename... Args>
  void statement(fmt::format_string<Args...> format, Args&&... arguments) {
    add_statement(fmt::format(format, std::forward<Args>(arguments)...));
  }
  void comment(std::string_view text);
  /// `end` closes it in C++.
  void block(std::string_view start, const Body& body, std::string_view end = "}");
  void ignoring_errors(const Body& body);

  /// "import os" or "#include <map>".
  void import(std::string_view line) { imports_.emplace(line); }
  /// Copies in a file of runners/, once.
  void include(std::string_view path);
  /// The same for runners/reproducer/NAME, in the program's language.
  void use(std::string_view name);

  /// What is written so far goes before all else.
  void end_header() { header_ = std::exchange(body_, ""); }
  /// What is written since, and the parts that it uses, go before torch is imported.
  void end_environment() { environment_ = std::exchange(parts_, "") + std::exchange(body_, ""); }
  std::string text() const;

 private:
  void add_line(std::string_view text);
  void add_statement(std::string text);

  ValueWriter& values_;
  std::set<std::string> imports_;
  std::set<std::string> included_;
  std::string header_;
  std::string environment_;
  std::string parts_;
  std::string body_;
  std::size_t depth_ = 0;
};

}  // namespace bagcheck::program
