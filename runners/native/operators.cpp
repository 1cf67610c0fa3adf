#include "operators.hpp"

#include <ATen/core/dispatch/Dispatcher.h>

#include <nlohmann/json.hpp>

#include <torch/csrc/jit/frontend/function_schema_parser.h>
#include "frontend.hpp"

namespace bagcheck::native {

Tensors Operator::call(const Arguments& arguments) const {
  if (aten.empty()) return {call_frontend(name, arguments)};
  const c10::OperatorName schema_name = torch::jit::parseName(aten);
  const c10::OperatorHandle op = c10::Dispatcher::singleton().findSchemaOrThrow(
      schema_name.name.c_str(), schema_name.overload_name.c_str());
  std::vector<c10::IValue> stack;
  for (const c10::Argument& formal : op.schema().arguments()) {
    const c10::IValue given = stack.size() < parameters.size()
                                  ? arguments.boxed(parameters[stack.size()])
                                  : c10::IValue();
    stack.push_back(given.isNone() ? formal.default_value().value_or(given) : given);
  }
  op.callBoxed(stack);
  Tensors results;
  for (const c10::IValue& result : stack) results.push_back(result.toTensor());
  return results;
}

Operators::Operators(const nlohmann::json& descriptions) {
  for (const auto& [name, description] : descriptions.items()) {
    Operator op{name, description.at("aten"),    description.at("parameters"),
                {},   description.at("kernels"), description.at("prepared_by")};
    for (const auto& output : description.at("outputs")) {
      op.outputs.push_back({output.at("name"), output.at("upstream"), output.at("auxiliary")});
    }
    operators_.emplace(name, std::move(op));
  }
}

const Operator& Operators::named(std::string_view name) const {
  return operators_.at(std::string(name));
}

}  // namespace bagcheck::native
