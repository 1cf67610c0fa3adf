#include "runner/operator_descriptions.hpp"

#include <nlohmann/json.hpp>

#include "ops/registry.hpp"

namespace bagcheck {
namespace {

Json description_of(const Signature& signature) {
  Json json = {{"call", signature.call.name},
               {"module", signature.call.python_module},
               {"aten", signature.call.aten},
               {"kernels", signature.call.kernels},
               {"prepared_by", signature.call.prepared_by},
               {"wraps", signature.call.wraps},
               {"positional", std::ranges::count(signature.parameters, true, &Parameter::required)},
               {"withheld", Json::array()},
               {"optional", Json::array()}};
  for (const Parameter& parameter : signature.parameters) {
    if (parameter.type == ParameterType::Upstream) continue;
    json[parameter.withheld ? "withheld" : "parameters"].push_back(parameter.name);
    if (!parameter.needed_by.empty()) json["optional"].push_back(parameter.name);
  }
  for (const VmapOver over : {VmapOver::Input, VmapOver::Weight, VmapOver::Both})
    json["batched"][std::string(name_of(over))] = signature.batched_arguments(over);
  for (const Output& output : signature.outputs) {
    json["outputs"].push_back(
        {{"name", output.name}, {"upstream", output.upstream}, {"auxiliary", output.auxiliary}});
  }
  return json;
}

}  // namespace

Json operator_descriptions() {
  Json descriptions = Json::object();
  for (const OperatorSpec* op : operators()) {
    descriptions[std::string(op->signature.name)] = description_of(op->signature);
    for (const Signature& other : op->signature.other_calls) {
      descriptions[std::string(other.name)] = description_of(other);
    }
  }
  return descriptions;
}

}  // namespace bagcheck
