#include "report/template.hpp"

#include <fmt/args.h>
#include <fmt/format.h>

#include <ranges>

#include "support/names.hpp"
#include "support/resources.hpp"

namespace bagcheck::templates {

/// A named argument. It gets the text after its colon, and gives the text that replaces it.
struct Field {
  TextFilter expand;
};

}  // namespace bagcheck::templates

template <>
struct fmt::formatter<bagcheck::templates::Field> {
  std::string_view body;

  auto parse(format_parse_context& context) {
    const auto* end = context.begin();
    for (int depth = 0; end != context.end() && (depth > 0 || *end != '}'); ++end) {
      depth += *end == '{' ? 1 : *end == '}' ? -1 : 0;
    }
    body = {context.begin(), end};
    return end;
  }
  auto format(const bagcheck::templates::Field& field, format_context& context) const {
    return fmt::format_to(context.out(), "{}", field.expand(body));
  }
};

namespace bagcheck {
namespace templates {
namespace {

/// Drops comments, and the white space of the lines that only open, close or include.
std::string format_string_of(std::string_view file) {
  std::string source;
  for (const auto part :
       std::views::split(file.substr(0, file.size() - (file.ends_with('\n') ? 1 : 0)), '\n')) {
    const std::string_view line(part.begin(), part.end());
    const std::string_view tag = trimmed(line);
    if (tag.starts_with("{#")) continue;
    const bool opens =
        tag.starts_with('{') && (tag.ends_with(':') || tag.ends_with(":?") || tag.ends_with(":!"));
    source += opens || tag == "}" || tag.starts_with("{include:") ? std::string(tag)
                                                                  : std::string(line) + '\n';
  }
  return source;
}

/// The names that one part of a template sees. Inner ones hide outer ones.
struct Scope {
  const TextFormat& format;
  const Json& data;
  const Scope* outer = nullptr;
  bool escapes = true;

  std::string expand(std::string_view source) const {
    fmt::dynamic_format_arg_store<fmt::format_context> fields;
    const auto add = [&](const std::string& name, TextFilter expand_field) {
      const Field field{std::move(expand_field)};
      fields.push_back(fmt::arg(name.c_str(), field));
    };
    for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
      for (const auto& member : scope->data.items()) {
        add(scope->data.is_object() ? member.key() : "item",
            [this, value = &member.value()](std::string_view body) {
              return body.empty() ? text_of(*value) : section(*value, body);
            });
      }
    }
    for (const auto& filter : format.filters) {
      add(filter.first, [&](std::string_view body) {
        return filter.second(Scope{format, data, outer, false}.expand(body));
      });
    }
    add("include", [&](std::string_view name) {
      return expand(format_string_of(template_file(std::string(name) + ".tmpl")));
    });
    return fmt::vformat(source, fields);
  }

  std::string text_of(const Json& value) const {
    const std::string text = value.is_string() ? value.get<std::string>() : compact_json(value);
    return escapes ? format.escape(text) : text;
  }

  std::string section(const Json& value, std::string_view body) const {
    if (body.starts_with('!')) return is_present(value) ? "" : expand(body.substr(1));
    if (!is_present(value)) return "";
    if (body.starts_with('?')) return expand(body.substr(1));
    if (value.is_object()) return Scope{format, value, this, escapes}.expand(body);
    if (!value.is_array()) return expand(body);
    std::string text;
    for (const Json& item : value) text += Scope{format, item, this, escapes}.expand(body);
    return text;
  }
};

}  // namespace
}  // namespace templates

std::string_view template_file(std::string_view name) {
  return resource("harness/report/templates/" + std::string(name)).value();
}

bool is_present(const Json& value) {
  return !value.empty() && value != false && value != 0 && value != Json("");
}

std::string render_text(std::string_view text, const Json& data, const TextFormat& format) {
  return templates::Scope{format, data}.expand(templates::format_string_of(text));
}

std::string render(std::string_view name, const Json& data, const TextFormat& format) {
  return render_text(template_file(std::string(name) + ".tmpl"), data, format);
}

}  // namespace bagcheck
