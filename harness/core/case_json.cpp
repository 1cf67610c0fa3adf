#include "core/case_json.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/tensor_json.hpp"
#include "support/limits.hpp"

namespace bagcheck {
namespace {

TensorDefaults tensor_defaults(const Case& test_case, std::size_t slot) {
  const Parameter& parameter = test_case.parameter(slot);
  if (parameter.default_dtype) return {*parameter.default_dtype, false};
  if (parameter.type == ParameterType::Indices) return {DType::Int64, false};
  const bool requires_grad = parameter.differentiable && test_case.call != kPreparedCall;
  for (std::size_t earlier = 0; earlier < slot; ++earlier) {
    const Tensor* tensor = test_case.tensor(earlier);
    if (tensor != nullptr && test_case.parameter(earlier).type == ParameterType::Values) {
      return {tensor->dtype(), requires_grad};
    }
  }
  return {DType::Float32, requires_grad};
}

/// A step's tensor has the dtype of the case's own. Only a call's can require grad.
TensorDefaults tensor_defaults(const Case& test_case, std::size_t slot, Action action) {
  const TensorDefaults usual = tensor_defaults(test_case, slot);
  const Tensor* own = test_case.tensor(slot);
  return {own != nullptr ? own->dtype() : usual.dtype,
          usual.requires_grad && action == Action::Call};
}

EnumValue read_choice(const JsonNode& node, const Parameter& parameter) {
  std::vector<std::string_view> names(parameter.choices.size());
  std::ranges::transform(parameter.choices, names.begin(), &EnumValue::name);
  return parameter.choices[node.choice(parameter.name, names)];
}

/// The file has it beside the arguments.
void read_skipped_rows(const JsonNode& node, bool spread, Case& test_case) {
  const Signature& signature = *test_case.signature;
  const std::int64_t rows = node.count();
  const Tensor* table = test_case.tensor(signature.skips_rows_of);
  if (table == nullptr)
    node.fail(fmt::format("{} has no table whose rows could be skipped", signature.name));
  test_case.arguments[signature.slot_of(signature.skips_rows_of)] =
      table->with_skipped_rows(rows).with_spread_rows(spread);
}

Argument read_argument(const JsonNode& node, const Parameter& parameter, TensorDefaults defaults,
                       std::int64_t& room) {
  const ParameterType type = parameter.type;
  switch (type) {
    case ParameterType::Flag:
      return node.boolean();
    case ParameterType::Integer:
      return node.integer(-limits::kExactInteger, limits::kExactInteger);
    case ParameterType::Real:
      if (std::isnan(node.number())) node.fail("expected a number that is not NaN");
      return node.number();
    case ParameterType::Choice:
      return read_choice(node, parameter);
    default:
      break;
  }
  Tensor tensor = read_tensor(node, defaults, room);
  if (tensor.requires_grad() && !defaults.requires_grad) node.fail("this cannot require grad");
  if (type == ParameterType::Indices && is_complex(tensor.dtype())) {
    node.fail("indices cannot be complex");
  }
  return tensor;
}

const Signature& read_signature(const JsonNode& node,
                                std::span<const Signature* const> signatures) {
  std::vector<std::string_view> operators;
  std::vector<std::string_view> keys = {"schema",        "op",       "name",         "source",
                                        "note",          "autograd", "skipped_rows", "spread_rows",
                                        "after",         "threads",  "call",         "transform",
                                        "deterministic", "steps",    "guard"};
  for (const Signature* signature : signatures) operators.push_back(signature->name);
  const auto named = node.find("op");
  const Signature* chosen = named ? signatures[named->choice("operator", operators)] : nullptr;
  // A misspelt "op" is reported as that, not as a missing key.
  for (const Signature* signature : signatures) {
    if (chosen != nullptr && signature != chosen) continue;
    for (const Parameter& parameter : signature->parameters) keys.push_back(parameter.name);
  }
  node.allow_keys(keys);
  if (chosen == nullptr) node.fail(R"("op" is missing)");
  return *chosen;
}

std::string_view read_call(const JsonNode& node, const Signature& signature) {
  std::vector<std::string_view> names = {signature.call.name};
  for (const Signature& other : signature.other_calls) names.push_back(other.call.name);
  return names[node.choice(fmt::format("call of {}", signature.name), names)];
}

Transform read_transform(const JsonNode& node, const Case& test_case) {
  const auto transform = node.choice<Transform>("transform");
  if (transform != Transform::None &&
      std::ranges::count(test_case.called().transforms, transform) == 0) {
    node.fail(fmt::format(R"({} with the call "{}" is not modelled under {})",
                          test_case.signature->name, test_case.call, name_of(transform)));
  }
  return transform;
}

SequenceStep read_step(const JsonNode& node, const Case& test_case, std::int64_t& room) {
  const Signature& signature = *test_case.signature;
  std::vector<std::string_view> keys = {"do", "under"};
  for (const Parameter& parameter : signature.parameters) keys.push_back(parameter.name);
  node.allow_keys(keys);
  SequenceStep step{node.at("do").choice<Action>("step"), {}};
  if (const auto under = node.find("under")) {
    if (step.action != Action::Call) under->fail(R"(only a "call" has a mode)");
    step.under = under->choice<GradMode>("mode");
  }
  for (const Parameter& parameter : signature.parameters) {
    const auto given = node.find(parameter.name);
    const TensorDefaults defaults = tensor_defaults(test_case, step.arguments.size(), step.action);
    step.arguments.push_back(given ? read_argument(*given, parameter, defaults, room) : Argument());
  }
  return step;
}

void read_steps(const JsonNode& node, Case& test_case, std::int64_t& room) {
  if (!test_case.signature->takes_steps) {
    node.fail(fmt::format("{} is not modelled in a sequence", test_case.signature->name));
  }
  const std::vector<JsonNode> steps = node.items();
  const std::size_t most =
      test_case.call == kPreparedCall ? limits::kPreparedCalls : limits::kSteps;
  if (steps.size() > most) node.fail(fmt::format("more than the limit of {} steps", most));
  for (const JsonNode& step : steps) test_case.steps.push_back(read_step(step, test_case, room));
}

Case read_one_case(const JsonNode& node, std::span<const Signature* const> signatures,
                   std::int64_t& room) {
  node.check_schema();
  Case test_case;
  test_case.signature = &read_signature(node, signatures);
  if (const auto call = node.find("call")) test_case.call = read_call(*call, *test_case.signature);
  for (const Parameter& parameter : test_case.signature->parameters) {
    const auto given = parameter.required ? node.at(parameter.name) : node.find(parameter.name);
    const TensorDefaults defaults = tensor_defaults(test_case, test_case.arguments.size());
    test_case.arguments.push_back(given ? read_argument(*given, parameter, defaults, room)
                                        : Argument());
  }
  if (const auto autograd = node.find("autograd")) {
    test_case.autograd = autograd->choice<Autograd>("autograd");
  }
  if (const bool spread = node.flag("spread_rows"); spread || node.find("skipped_rows")) {
    read_skipped_rows(node.at("skipped_rows"), spread, test_case);
  }
  if (const auto threads = node.find("threads")) {
    test_case.threads = threads->integer(1, limits::kThreads);
  }
  if (const auto guard = node.find("guard")) test_case.guard = guard->choice<GuardSide>("guard");
  if (const auto transform = node.find("transform")) {
    test_case.transform = read_transform(*transform, test_case);
  }
  test_case.deterministic = node.flag("deterministic");
  if (const auto steps = node.find("steps")) read_steps(*steps, test_case, room);
  test_case.name = node.string_or_empty("name");
  test_case.source = node.string_or_empty("source");
  test_case.note = node.string_or_empty("note");
  return test_case;
}

struct ArgumentWriter {
  TensorDefaults defaults;
  Json operator()(std::monostate /*absent*/) const { return nullptr; }
  Json operator()(bool flag) const { return flag; }
  Json operator()(std::int64_t integer) const { return integer; }
  Json operator()(double real) const { return number_to_json(real); }
  Json operator()(const EnumValue& choice) const { return choice.name; }
  Json operator()(const Tensor& tensor) const { return tensor_to_json(tensor, defaults); }
};

Json step_to_json(const SequenceStep& step, const Case& test_case) {
  Json json = {{"do", name_of(step.action)}};
  if (step.under != GradMode::Usual) json["under"] = name_of(step.under);
  for (std::size_t slot = 0; slot < step.arguments.size(); ++slot) {
    if (!step.gives(slot)) continue;
    json[std::string(test_case.parameter(slot).name)] = std::visit(
        ArgumentWriter{tensor_defaults(test_case, slot, step.action)}, step.arguments[slot]);
  }
  return json;
}

}  // namespace

Case read_case_arguments(const JsonNode& node, std::span<const Signature* const> signatures) {
  if (const auto after = node.find("after");
      after && after->json().is_array() && after->json().size() > limits::kEarlierCases) {
    after->fail(fmt::format("more than the limit of {} cases", limits::kEarlierCases));
  }
  require_fills_to_fit(node);
  std::int64_t room = limits::kElements;
  Case test_case = read_one_case(node, signatures, room);
  test_case.after = node.list("after", [&](const JsonNode& earlier) {
    if (earlier.find("after")) earlier.fail(R"(list all earlier cases in the outer "after")");
    return read_one_case(earlier, signatures, room);
  });
  return test_case;
}

Json case_to_json(const Case& test_case) {
  Json json = {{"op", test_case.signature->name}};
  if (!test_case.name.empty()) json["name"] = test_case.name;
  if (!test_case.source.empty()) json["source"] = test_case.source;
  if (!test_case.note.empty()) json["note"] = test_case.note;
  if (test_case.call != kFunctionCall) json["call"] = test_case.call;
  if (test_case.transform != Transform::None) json["transform"] = name_of(test_case.transform);
  for (std::size_t slot = 0; slot < test_case.arguments.size(); ++slot) {
    Json value =
        std::visit(ArgumentWriter{tensor_defaults(test_case, slot)}, test_case.arguments[slot]);
    if (!value.is_null()) json[std::string(test_case.parameter(slot).name)] = std::move(value);
  }
  if (test_case.autograd != Autograd::Once) json["autograd"] = name_of(test_case.autograd);
  if (const Tensor* huge = table_with_skipped_rows(test_case)) {
    json["skipped_rows"] = huge->skipped_rows();
    if (huge->spreads_rows()) json["spread_rows"] = true;
  }
  if (test_case.threads != 1) json["threads"] = test_case.threads;
  if (test_case.guard != GuardSide::After) json["guard"] = name_of(test_case.guard);
  if (test_case.deterministic) json["deterministic"] = true;
  for (const SequenceStep& step : test_case.steps)
    json["steps"].push_back(step_to_json(step, test_case));
  for (const Case& earlier : test_case.after) json["after"].push_back(case_to_json(earlier));
  return json;
}

}  // namespace bagcheck
