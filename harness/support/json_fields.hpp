#pragma once

#include <boost/describe/class.hpp>
#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>
#include <nlohmann/json.hpp>

#include <functional>
#include <ranges>

#include "support/json_node.hpp"

// A struct's JSON is declared once, and `read_as` and `json_of` both follow the declaration:
//
//   BOOST_DESCRIBE_STRUCT(Point, (), (x, y))             // Each key is a member's name.
//
//   void json_fields(JsonFields& json, Line& line) {     // Anything else.
//     json.required("from", line.start);
//     json.optional("label", line.label);
//   }
//
// Either must stand in the struct's own namespace. Keys are written in the declared order, and an
// undeclared key is an error. Signed integers are read as counts, and a single value as a list.
namespace bagcheck {

/// Specialise it as `std::make_pair(read, write)` for a type that has a notation of its own.
template <typename T>
inline constexpr auto kJsonNotation = nullptr;

/// `noun` is what an error calls an enum's value: 'unknown mode "sun"'.
template <typename T>
void read_into(T& value, const JsonNode& node, std::string_view noun = "value");
template <typename T>
Json json_of(const T& value);

/// Overrides, for one field, what its type would do.
template <typename T>
struct FieldFormat {
  std::function<T(const JsonNode&)> read;
  std::function<Json(const T&)> write;
  /// The key, if this is empty.
  std::string_view noun;
};

/// What a declaration is called with: to list the keys of an object, to read it, or to write it.
class JsonFields {
 public:
  using Declaration = std::function<void(JsonFields&)>;

  static void read(const JsonNode& node, const Declaration& declare);
  static Json write(const Declaration& declare);

  template <typename T>
  void required(std::string_view key, T& member, const FieldFormat<T>& format = {}) {
    if (source_ != nullptr) source_->at(key);
    always_written(key, member, format);
  }

  /// May be absent, and is left out while it is empty, zero or false.
  template <typename T>
  void optional(std::string_view key, T& member, const FieldFormat<T>& format = {}) {
    if constexpr (requires { member.has_value(); }) {
      written_if(member.has_value(), key, member, format);
    } else if constexpr (requires { member.empty(); }) {
      written_if(!member.empty(), key, member, format);
    } else {
      written_if(member != T(), key, member, format);
    }
  }

  /// May be absent.
  template <typename T>
  void always_written(std::string_view key, T& member, const FieldFormat<T>& format = {}) {
    written_if(true, key, member, format);
  }

  /// May be absent.
  template <typename T>
  void written_if(bool written, std::string_view key, T& member,
                  const FieldFormat<T>& format = {}) {
    if (const auto node = visit(key); node && format.read) {
      member = format.read(*node);
    } else if (node) {
      read_into(member, *node, format.noun.empty() ? key : format.noun);
    }
    if (target_ != nullptr && written) {
      (*target_)[std::string(key)] = format.write ? format.write(member) : json_of(member);
    }
  }

  /// Written, and ignored in reading.
  void derived(std::string_view key, const std::function<Json()>& value);

  /// An object that has no struct of its own. The first is required, the second may be absent.
  void object(std::string_view key, const Declaration& declare);
  void object_if(bool written, std::string_view key, const Declaration& declare);

  /// Keys that are ignored, or left to `on_read` and `on_write`.
  void allow(std::initializer_list<std::string_view> keys);
  void allow_any_key() { any_key_ = true; }

  /// These run with the whole object, after the fields above them.
  void on_read(const std::function<void(const JsonNode&)>& action) const;
  void on_write(const std::function<void(Json&)>& action) const;

 private:
  /// Lists the key, and returns its value if there is one to read.
  std::optional<JsonNode> visit(std::string_view key);

  /// With neither of these two, keys are being listed.
  const JsonNode* source_ = nullptr;
  Json* target_ = nullptr;
  std::vector<std::string_view> keys_;
  bool any_key_ = false;
};

/// All members are written. Only those that are collections may be absent.
template <typename T>
  requires boost::describe::has_describe_members<T>::value
void json_fields(JsonFields& json, T& value) {
  using Members = boost::describe::describe_members<T, boost::describe::mod_public>;
  boost::mp11::mp_for_each<Members>([&](auto described) {
    auto& member = value.*described.pointer;
    if constexpr (requires { member.begin(); } && !requires { member.c_str(); }) {
      json.always_written(described.name, member);
    } else {
      json.required(described.name, member);
    }
  });
}

template <typename T>
T read_as(const JsonNode& node) {
  T value{};
  read_into(value, node);
  return value;
}

/// Unlike `read_as`, this does not take a single value for a list.
template <typename T>
std::vector<T> read_list(const JsonNode& node) {
  std::vector<T> values;
  for (const JsonNode& item : node.items()) values.push_back(read_as<T>(item));
  return values;
}

template <typename T>
void read_into(T& value, const JsonNode& node, [[maybe_unused]] std::string_view noun) {
  if constexpr (requires { kJsonNotation<T>.first; }) {
    value = kJsonNotation<T>.first(node);
  } else if constexpr (std::same_as<T, bool>) {
    value = node.boolean();
  } else if constexpr (std::same_as<T, std::int64_t>) {
    value = node.count();
  } else if constexpr (std::same_as<T, std::uint64_t>) {
    value = node.seed();
  } else if constexpr (std::same_as<T, double>) {
    value = node.number();
  } else if constexpr (std::same_as<T, std::string>) {
    value = node.string();
  } else if constexpr (std::is_enum_v<T>) {
    value = node.choice<T>(noun);
  } else if constexpr (requires { value.has_value(); }) {
    read_into(value.emplace(), node, noun);
  } else if constexpr (requires { typename T::mapped_type; }) {
    for (const auto& [key, member] : node.members()) read_into(value[key], member, noun);
  } else if constexpr (std::ranges::range<T>) {
    for (const JsonNode& item : node.one_or_many()) {
      auto element = typename T::value_type();
      read_into(element, item, noun);
      value.insert(value.end(), std::move(element));
    }
  } else {
    JsonFields::read(node, [&](JsonFields& json) { json_fields(json, value); });
  }
}

template <typename T>
Json json_of(const T& value) {
  if constexpr (requires { kJsonNotation<T>.second; }) {
    return kJsonNotation<T>.second(value);
  } else if constexpr (std::same_as<T, double>) {
    return number_to_json(value);
  } else if constexpr (std::integral<T> || std::same_as<T, std::string>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    return name_of(value);
  } else if constexpr (requires { value.has_value(); }) {
    return value ? json_of(*value) : Json();
  } else if constexpr (requires { typename T::mapped_type; }) {
    Json object = Json::object();
    for (const auto& [key, member] : value) object[key] = json_of(member);
    return object;
  } else if constexpr (std::ranges::range<T>) {
    Json list = Json::array();
    for (const auto& element : value) list.push_back(json_of(element));
    return list;
  } else {
    // A declaration takes a mutable struct for the sake of reading. Writing does not change it.
    return JsonFields::write([&](JsonFields& json) { json_fields(json, const_cast<T&>(value)); });
  }
}

}  // namespace bagcheck
