#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/json.hpp"
#include "support/names.hpp"

namespace bagcheck {

class JsonFields;

/// A JSON value that knows its file and place, so that every error names both.
class JsonNode {
 public:
  JsonNode(const Json& value, std::string_view source) : value_(&value), source_(source) {}

  const Json& json() const { return *value_; }
  /// The path of its file, or other words for where it came from.
  const std::string& source() const { return source_; }
  /// "FILE: at PLACE"
  std::string location() const;
  [[noreturn]] void fail(std::string_view cause) const;
  /// A node for another value, whose errors name this place.
  JsonNode standing_for(const Json& value) const { return child(value, place_); }

  /// Fails unless this is an object with no other keys than these and "$schema".
  void allow_keys(Names keys) const;
  void allow_keys(std::initializer_list<std::string_view> keys) const { allow_keys(Names(keys)); }
  /// Fails if "schema" names a format newer than this release reads.
  void check_schema() const;

  /// A null counts as absent.
  std::optional<JsonNode> find(std::string_view key) const;
  JsonNode at(std::string_view key) const;
  JsonNode item(std::size_t index) const;
  std::vector<JsonNode> items() const;
  /// The items of a list, or else the value itself.
  std::vector<JsonNode> one_or_many() const;
  std::vector<std::pair<std::string, JsonNode>> members() const;

  bool boolean() const;
  std::int64_t integer(std::int64_t least = std::numeric_limits<std::int64_t>::min(),
                       std::int64_t most = std::numeric_limits<std::int64_t>::max()) const;
  std::int64_t count() const;
  std::uint64_t seed() const;
  double number() const;
  std::string string() const;
  std::size_t choice(std::string_view what, Names names) const;

  template <typename Enum>
  Enum choice(std::string_view what) const {
    return static_cast<Enum>(choice(what, names_of<Enum>()));
  }

  /// The value under `key`, or "" or false if there is none.
  std::string string_or_empty(std::string_view key) const;
  bool flag(std::string_view key) const;

  /// `read` applied to the value, or to each item of the list, under `key`; none if it is absent.
  template <typename Read>
  auto list(std::string_view key, Read read) const {
    std::vector<std::invoke_result_t<Read, const JsonNode&>> values;
    if (const auto node = find(key)) {
      for (const JsonNode& each : node->one_or_many()) values.push_back(read(each));
    }
    return values;
  }
  std::vector<std::string> strings(std::string_view key) const;
  std::map<std::string, std::string> string_map(std::string_view key) const;

 private:
  JsonNode child(const Json& value, std::string place) const;
  JsonNode member(const Json& value, std::string_view key) const;
  [[noreturn]] void fail_expecting(std::string_view expected) const;

  const Json* value_;
  std::string source_;
  std::string place_;
};

/// Reads a JSON number, or "nan", "inf" or "-inf"; null for anything else.
std::optional<double> number_from_json(const Json& json);

/// Whole numbers without a fraction, non-finite ones as strings, and -0 with its sign.
Json number_to_json(double value);

}  // namespace bagcheck
