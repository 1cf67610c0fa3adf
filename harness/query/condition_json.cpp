#include "query/condition_json.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <map>
#include <ranges>

namespace bagcheck {
namespace {

std::int64_t read_feature_value(const JsonNode& node, const FeatureSpec& spec) {
  if (spec.is_count()) return node.count();
  if (spec.type == FeatureType::Flag) return node.boolean() ? 1 : 0;
  if (node.json().is_number()) {
    if (const auto found = find_name(fmt::format("{}", node.number()), spec.values)) {
      return static_cast<std::int64_t>(*found);
    }
    node.fail(unknown_name(spec.name, compact_json(node.json()), spec.values));
  }
  return static_cast<std::int64_t>(node.choice(spec.name, spec.values));
}

Json feature_value_to_json(const FeatureSpec& spec, std::int64_t value) {
  if (spec.is_count()) return value;
  if (spec.type == FeatureType::Flag) return value != 0;
  return spec.values[value];
}

Term read_count_term(const JsonNode& node, Feature feature) {
  if (!node.json().is_object()) return Term::equal(feature, node.count());
  node.allow_keys({"above", "below", "at_least", "at_most"});
  Term term{feature};
  if (const auto bound = node.find("at_least")) term.least = bound->count();
  if (const auto bound = node.find("at_most")) term.most = bound->count();
  if (const auto bound = node.find("above")) term.least = std::max(term.least, bound->count() + 1);
  if (const auto bound = node.find("below")) term.most = std::min(term.most, bound->count() - 1);
  if (term.least > term.most) node.fail("no number lies within these bounds");
  return term;
}

Term read_term(const JsonNode& node, const FeatureSpec& spec) {
  if (spec.is_count()) return read_count_term(node, spec);
  Term term = Term::any(spec);
  if (node.json().is_object()) {
    node.allow_keys({"not"});
    term.allowed &= ~read_term(node.at("not"), spec).allowed;
  } else if (node.json().is_boolean() && spec.is_optional()) {
    term.allowed = node.boolean() ? term.allowed - 1 : 1;
  } else {
    term.allowed = 0;
    for (const JsonNode& value : node.one_or_many()) {
      term.allowed |= std::uint64_t{1} << read_feature_value(value, spec);
    }
  }
  if (term.allowed == 0) node.fail("no value is left that could match");
  return term;
}

Json term_to_json(const Term& term) {
  const FeatureSpec& spec = *term.feature;
  if (spec.is_count()) {
    if (term.least == term.most) return term.least;
    Json bounds = Json::object();
    if (term.least > 0) bounds["above"] = term.least - 1;
    if (term.most != kUnbounded) bounds["below"] = term.most + 1;
    return bounds;
  }
  if (spec.is_optional() && term.allowed == Term::any(term.feature).allowed - 1) {
    return true;
  }
  Json values = Json::array();
  for (std::int64_t value = 0; value < std::ssize(spec.values); ++value) {
    if (term.allows(value)) values.push_back(feature_value_to_json(spec, value));
  }
  return values.size() == 1 ? values.front() : values;
}

std::vector<std::string_view> split_at(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (const auto piece : std::views::split(text, separator)) {
    pieces.push_back(trimmed(std::string_view(piece.begin(), piece.end())));
  }
  return pieces;
}

Json filter_value(std::string_view text) {
  Json values = Json::array();
  for (const std::string_view word : split_at(text, '|')) {
    const auto flag = find_name(word, kFlagValues);
    const Json number = Json::parse(word, nullptr, false);
    values.push_back(flag ? Json(*flag == 1) : number.is_number() ? number : Json(word));
  }
  return values.size() == 1 ? values.front() : values;
}

/// One clause of a filter, as the JSON condition that says the same.
Json filter_clause(std::string_view clause) {
  const std::size_t start = clause.find_first_of("=<>!");
  if (start == std::string_view::npos) {
    if (find_name(clause, feature::kOp.values)) return {{"op", clause}};
    return {{std::string(clause), true}};
  }
  if (start == 0) return {{std::string(clause.substr(1)), false}};
  const std::size_t end = std::min(clause.find_first_not_of("=<>!", start), clause.size());
  const std::string name(trimmed(clause.substr(0, start)));
  const std::string_view relation = clause.substr(start, end - start);
  const Json value = filter_value(clause.substr(end));
  if (relation == "=" || relation == "==") return {{name, value}};
  const std::map<std::string_view, std::string> keys = {
      {"!=", "not"}, {">", "above"}, {"<", "below"}, {">=", "at_least"}, {"<=", "at_most"}};
  const auto key = keys.find(relation);
  return {{name, {{key == keys.end() ? std::string(relation) : key->second, value}}}};
}

Condition read_clauses(const JsonNode& node) {
  const std::string text = node.string();
  Condition condition;
  for (const std::string_view clause : split_at(text, ',')) {
    if (clause.empty() || clause == "always") continue;
    const Json json = filter_clause(clause);
    const Condition part = read_condition(node.standing_for(json));
    for (const Term& term : part.terms()) condition.require(term);
  }
  for (const Term& term : condition.terms()) {
    const bool is_count = term.feature->is_count();
    if (is_count ? term.least > term.most : term.allowed == 0) {
      node.fail(fmt::format("the clauses on {} exclude each other; use | for \"or\"",
                            term.feature->name));
    }
  }
  return condition;
}

}  // namespace

const FeatureSpec& read_feature_name(std::string_view name, const JsonNode& place) {
  static const std::vector<std::string_view> names = [] {
    std::vector<std::string_view> all;
    for (const FeatureSpec& spec : feature_specs()) all.push_back(spec.name);
    return all;
  }();
  const auto found = find_name(name, names);
  if (!found) place.fail(unknown_name("feature", name, names));
  return *all_features()[*found];
}

Condition read_condition(const JsonNode& node) {
  if (node.json().is_string()) return read_clauses(node);
  Condition condition;
  for (const auto& [name, value] : node.members()) {
    const FeatureSpec& spec = read_feature_name(name, node);
    if (condition.find(spec) != nullptr) value.fail("this feature is named twice");
    condition.require(read_term(value, spec));
  }
  return condition;
}

Json condition_to_json(const Condition& condition) {
  Json json = Json::object();
  for (const Term& term : condition.terms()) {
    json[std::string(term.feature->name)] = term_to_json(term);
  }
  return json;
}

Condition parse_filter(std::string_view text, std::string_view source) {
  const Json json = trimmed(text).starts_with('{') ? parse_json(text, source) : Json(text);
  return read_condition(JsonNode(json, source));
}

Features read_features(const JsonNode& node) {
  Features features;
  // Reports of 0.1.0 do not name these.
  features.set(feature::kCall, 0);
  features.set(feature::kTransform, Transform::None);
  features.set(feature::kThreads, 1);
  features.set(feature::kGuard, GuardSide::After);
  for (const auto& [name, value] : node.members()) {
    const FeatureSpec& spec = read_feature_name(name, node);
    features.set(spec, read_feature_value(value, spec));
  }
  return features;
}

Json features_to_json(const Features& features) {
  Json json = Json::object();
  for (const FeatureSpec& spec : feature_specs()) {
    const std::int64_t value = features[spec];
    if (value != kAbsent) json[std::string(spec.name)] = feature_value_to_json(spec, value);
  }
  return json;
}

}  // namespace bagcheck
