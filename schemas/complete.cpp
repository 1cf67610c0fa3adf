// Usage: bagcheck-schemas FROM TO
// Copies the schemas in the folder FROM to TO, and adds what the operators declare.

#include <fmt/format.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "ops/registry.hpp"
#include "support/files.hpp"
#include "support/limits.hpp"

namespace bagcheck {
namespace {

Json reference(std::string_view definition) {
  return {{"$ref", fmt::format("#/$defs/{}", definition)}};
}

Json any_of(const std::vector<Json>& schemas) { return {{"anyOf", schemas}}; }

Json schema_of(const Parameter& parameter) {
  if (parameter.is_tensor()) return reference("tensor");
  if (parameter.type == ParameterType::Flag) return {{"type", "boolean"}};
  if (parameter.type == ParameterType::Integer) return {{"type", "integer"}};
  if (parameter.type == ParameterType::Real)
    return any_of({Json{{"type", "number"}}, reference("infinity")});
  Json schema;
  for (const EnumValue& choice : parameter.choices) schema["enum"].push_back(choice.name);
  return schema;
}

Json steps_schema(const Signature& signature) {
  if (!signature.takes_steps) return false;
  Json step = {{"additionalProperties", false}};
  step["properties"]["do"]["enum"] = names_of<Action>();
  step["properties"]["under"]["enum"] = names_of<GradMode>();
  for (const Parameter& parameter : signature.parameters) {
    step["properties"][std::string(parameter.name)] =
        any_of({schema_of(parameter), Json{{"type", "null"}}});
  }
  return {{"items", step}};
}

void add_arguments(Json& schema) {
  Json common = Json::object();
  for (const auto& [key, value] : schema["properties"].items()) common[key] = true;
  schema["properties"]["op"] = {{"enum", feature::kOp.values}};
  for (const OperatorSpec* op : operators()) {
    Json own = {{"additionalProperties", false}, {"properties", common}};
    for (const Parameter& parameter : op->signature.parameters) {
      if (parameter.required) own["required"].push_back(parameter.name);
      own["properties"][std::string(parameter.name)] =
          parameter.required ? schema_of(parameter)
                             : any_of({schema_of(parameter), Json{{"type", "null"}}});
    }
    Json& calls = own["properties"]["call"] = {{"enum", Json::array({kFunctionCall})}};
    for (const Signature& other : op->signature.other_calls)
      calls["enum"].push_back(other.call.name);
    Json& transforms = own["properties"]["transform"] = {{"enum", Json::array({"none"})}};
    for (const Transform each : op->signature.transforms)
      transforms["enum"].push_back(name_of(each));
    own["properties"]["steps"] = steps_schema(op->signature);
    Json branch;
    branch["if"]["properties"]["op"]["const"] = op->signature.name;
    branch["then"] = own;
    schema["allOf"].push_back(branch);
  }
}

Json choice_value(const FeatureSpec& spec) {
  // A dtype has several names.
  if (spec.values.data() == names_of<DType>().data())
    return {{"$ref", "case.schema.json#/$defs/dtype"}};
  Json values = spec.values;
  for (const std::string_view name : spec.values) {
    if (Json::accept(name)) values.push_back(Json::parse(name));
  }
  return {{"enum", values}};
}

Json choice_term(const FeatureSpec& spec) {
  const Json value = reference(fmt::format("{}_value", spec.name));
  Json negated = {
      {"type", "object"}, {"additionalProperties", false}, {"required", Json::array({"not"})}};
  negated["properties"]["not"] = reference(spec.name);
  std::vector<Json> forms = {value, Json{{"type", "array"}, {"items", value}, {"minItems", 1}},
                             negated};
  if (spec.is_optional()) forms.push_back(Json{{"type", "boolean"}});
  return any_of(forms);
}

void add_features(Json& schema) {
  schema["additionalProperties"] = false;
  for (const FeatureSpec& spec : feature_specs()) {
    const std::string name(spec.name);
    const bool is_choice = spec.type == FeatureType::Choice;
    schema["properties"][name] = reference(is_choice ? name : spec.is_count() ? "count" : "flag");
    if (!is_choice) continue;
    schema["$defs"][name] = choice_term(spec);
    schema["$defs"][name + "_value"] = choice_value(spec);
  }
}

void complete(const std::filesystem::path& from, const std::filesystem::path& to) {
  std::filesystem::create_directories(to);
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(from)) {
    if (file.extension() != ".json") continue;
    Json schema = read_json(file, limits::kHandWrittenFileBytes);
    if (file.filename() == "case.schema.json") add_arguments(schema);
    if (file.filename() == "condition.schema.json") add_features(schema);
    write_file(to / file.filename(), pretty_json(schema));
  }
}

}  // namespace
}  // namespace bagcheck

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: bagcheck-schemas FROM TO\n";
    return 2;
  }
  bagcheck::complete(argv[1], argv[2]);
}
