#include "runner/operator_descriptions.hpp"

#include <nlohmann/json.hpp>

#include "ops/registry.hpp"

namespace bagcheck {

Json operator_descriptions() {
  Json descriptions = Json::object();
  for (const OperatorSpec* op : operators()) {
    const Signature& signature = op->signature;
    Json json = {
        {"module", signature.call.python_module},
        {"aten", signature.call.aten},
        {"kernels", signature.call.kernels},
        {"positional", std::ranges::count(signature.parameters, true, &Parameter::required)}};
    for (const Parameter& parameter : signature.parameters) {
      if (parameter.type != ParameterType::Upstream) json["parameters"].push_back(parameter.name);
    }
    for (const Output& output : signature.outputs) {
      json["outputs"].push_back({{"name", output.name}, {"upstream", output.upstream}});
    }
    descriptions[std::string(signature.name)] = std::move(json);
  }
  return descriptions;
}

}  // namespace bagcheck
