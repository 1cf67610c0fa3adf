#include "support/json_node.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cmath>

#include "support/errors.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace bagcheck {

std::optional<double> number_from_json(const Json& json) {
  if (json.is_number()) return json.get<double>();
  if (!json.is_string()) return std::nullopt;
  constexpr double kInf = std::numeric_limits<double>::infinity();
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  constexpr std::array<std::string_view, 7> kSpellings = {
      "nan", "inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"};
  constexpr std::array kValues = {kNan, kInf, kInf, -kInf, kInf, kInf, -kInf};
  const auto found = find_name(json.get_ref<const std::string&>(), kSpellings);
  return found ? std::optional(kValues.at(*found)) : std::nullopt;
}

Json number_to_json(double value) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  const bool whole = std::trunc(value) == value && std::abs(value) <= limits::kExactInteger;
  if (whole && (value != 0 || !std::signbit(value))) return static_cast<std::int64_t>(value);
  return value;
}

std::string JsonNode::location() const {
  return place_.empty() ? source_ : fmt::format("{}: at {}", source_, place_);
}

void JsonNode::fail(std::string_view cause) const {
  throw InputError(fmt::format("{}: {}", location(), cause));
}

void JsonNode::fail_expecting(std::string_view expected) const {
  const std::string found = value_->is_array()    ? "a list"
                            : value_->is_object() ? "an object"
                                                  : shortened(compact_json(*value_), 60);
  fail(fmt::format("expected {}, found {}", expected, found));
}

JsonNode JsonNode::child(const Json& value, std::string place) const {
  JsonNode node(value, source_);
  node.place_ = std::move(place);
  return node;
}

JsonNode JsonNode::member(const Json& value, std::string_view key) const {
  return child(value, fmt::format("{}{}{}", place_, place_.empty() ? "" : ".", key));
}

void JsonNode::allow_keys(Names keys) const {
  if (!value_->is_object()) fail_expecting("an object");
  for (auto item = value_->begin(); item != value_->end(); ++item) {
    if (item.key() != "$schema" && std::ranges::find(keys, item.key()) == keys.end()) {
      fail(unknown_name("key", item.key(), keys));
    }
  }
}

void JsonNode::check_schema() const {
  if (const auto schema = find("schema"); schema && schema->integer(1) > kSchemaVersion) {
    schema->fail(fmt::format("format {} is newer than this bagcheck reads ({}); upgrade bagcheck",
                             schema->integer(), kSchemaVersion));
  }
}

std::optional<JsonNode> JsonNode::find(std::string_view key) const {
  if (!value_->is_object()) fail_expecting("an object");
  const auto found = value_->find(std::string(key));
  if (found == value_->end() || found->is_null()) return std::nullopt;
  return member(*found, key);
}

JsonNode JsonNode::at(std::string_view key) const {
  auto node = find(key);
  if (!node) fail(fmt::format(R"("{}" is missing)", key));
  return *std::move(node);
}

JsonNode JsonNode::item(std::size_t index) const {
  if (!value_->is_array()) fail_expecting("a list");
  if (index >= value_->size()) fail(fmt::format("expected at least {} items", index + 1));
  return child((*value_)[index], fmt::format("{}[{}]", place_, index));
}

std::vector<JsonNode> JsonNode::items() const {
  constexpr std::size_t kMostItems = std::size_t{1} << 20;
  if (!value_->is_array()) fail_expecting("a list");
  if (value_->size() > kMostItems) fail(fmt::format("more than the limit of {} items", kMostItems));
  std::vector<JsonNode> nodes;
  nodes.reserve(value_->size());
  for (std::size_t index = 0; index < value_->size(); ++index) nodes.push_back(item(index));
  return nodes;
}

std::vector<JsonNode> JsonNode::one_or_many() const {
  return value_->is_array() ? items() : std::vector{*this};
}

std::vector<std::pair<std::string, JsonNode>> JsonNode::members() const {
  if (!value_->is_object()) fail_expecting("an object");
  std::vector<std::pair<std::string, JsonNode>> nodes;
  for (auto item = value_->begin(); item != value_->end(); ++item) {
    nodes.emplace_back(item.key(), member(*item, shortened(item.key(), 60)));
  }
  return nodes;
}

bool JsonNode::boolean() const {
  if (!value_->is_boolean()) fail_expecting("true or false");
  return value_->get<bool>();
}

std::int64_t JsonNode::integer(std::int64_t least, std::int64_t most) const {
  if (!value_->is_number() || std::trunc(value_->get<double>()) != value_->get<double>()) {
    fail_expecting("a whole number");
  }
  const bool fits =
      value_->is_number_unsigned()
          ? std::in_range<std::int64_t>(value_->get<std::uint64_t>())
          : value_->is_number_integer() || std::abs(value_->get<double>()) <= limits::kExactInteger;
  if (!fits || value_->get<std::int64_t>() < least || value_->get<std::int64_t>() > most) {
    fail_expecting(fmt::format("a whole number from {} to {}", least, most));
  }
  return value_->get<std::int64_t>();
}

std::int64_t JsonNode::count() const { return integer(0, std::int64_t{1} << 40); }

std::uint64_t JsonNode::seed() const {
  return value_->is_number_unsigned() ? value_->get<std::uint64_t>()
                                      : static_cast<std::uint64_t>(integer(0));
}

double JsonNode::number() const {
  const auto value = number_from_json(*value_);
  if (!value) fail_expecting(R"(a number, "nan", "inf" or "-inf")");
  return *value;
}

std::string JsonNode::string() const {
  if (!value_->is_string()) fail_expecting("a string");
  auto text = value_->get<std::string>();
  if (text.find('\0') != std::string::npos) fail("a string cannot hold a NUL character");
  return text;
}

std::size_t JsonNode::choice(std::string_view what, Names names) const {
  const auto found = find_name(string(), names);
  if (!found) fail(unknown_name(what, string(), names));
  return *found;
}

std::string JsonNode::string_or_empty(std::string_view key) const {
  const auto node = find(key);
  return node ? node->string() : "";
}

bool JsonNode::flag(std::string_view key) const {
  const auto node = find(key);
  return node && node->boolean();
}

std::map<std::string, std::string> JsonNode::string_map(std::string_view key) const {
  std::map<std::string, std::string> map;
  if (const auto node = find(key)) {
    for (const auto& [name, value] : node->members()) map[name] = value.string();
  }
  return map;
}

std::vector<std::string> JsonNode::strings(std::string_view key) const {
  return list(key, [](const JsonNode& node) { return node.string(); });
}

}  // namespace bagcheck
