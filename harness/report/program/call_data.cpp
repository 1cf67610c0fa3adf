#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <set>

#include "report/program/literals.hpp"
#include "report/program/program_data.hpp"

namespace bagcheck::program {
namespace {

/// Programs in both languages call this namespace F.
constexpr std::string_view kFunctional = "torch.nn.functional";

/// A view has the values of its whole storage.
Json variable_data(std::string_view name, const Tensor& tensor, Language language) {
  Json data = {{"name", name},
               {"dtype", dtype_literal(language, tensor.dtype())},
               {"shape", shape_literal(language, tensor.full_shape())},
               {"skipped_rows", tensor.skipped_rows()},
               {"requires_grad", tensor.requires_grad()},
               {"view", nullptr}};
  if (!is_view(tensor)) {
    data["values"] = tensor_literal(language, tensor.values(), tensor.shape(), tensor.dtype());
    return data;
  }
  const std::vector<double> storage = tensor.storage();
  data["values"] = tensor_literal(language, storage, {std::ssize(storage)}, tensor.dtype());
  data["view"] = {{"strides", shape_literal(language, tensor.view().strides)},
                  {"offset", tensor.view().offset}};
  return data;
}

Json arguments_data(const Case& call, Language language) {
  const bool all_positional = language == Language::Cpp && call.signature->call.cpp_options.empty();
  Json variables;
  Json positional;
  Json named;
  for (std::size_t slot = 0; slot < call.arguments.size(); ++slot) {
    const Parameter& parameter = call.parameter(slot);
    if (const Tensor* tensor = call.tensor(slot)) {
      variables.push_back(variable_data(parameter.name, *tensor, language));
    }
    if (parameter.type == ParameterType::Upstream) continue;
    const std::string value = argument_literal(language, parameter.name, call.value_of(slot));
    if (parameter.required || all_positional) {
      positional.push_back(value);
    } else if (call.gives(parameter.name)) {
      named.push_back({{"name", parameter.name}, {"value", value}});
    }
  }
  return {{"variables", variables}, {"positional", positional}, {"named", named}};
}

/// One call of `backward` for each pass and differentiable output.
Json backward_calls(const PreparedCase& prepared) {
  const Case& call = prepared.test_case();
  Json calls;
  if (!runs_backward(call) || prepared.validity().requirement == Requirement::Refuse) return calls;
  for (int pass = 0; pass < (call.autograd == Autograd::Twice ? 2 : 1); ++pass) {
    for (const Output& output : call.signature->outputs) {
      if (output.upstream.empty()) continue;
      calls.push_back({{"output", output.name},
                       {"gradient", call.gives(output.upstream) ? output.upstream : ""},
                       {"retain_graph", true}});
    }
  }
  if (!calls.empty()) calls.back()["retain_graph"] = false;
  return calls;
}

}  // namespace

Json call_data(const PreparedCase& prepared, Language language) {
  const Case call = with_shifted_indices(prepared.test_case());
  const Signature& signature = *call.signature;
  std::string function(signature.call.cpp_function);
  std::string full_name = boost::replace_first_copy(function, "F::", "torch::nn::functional::");
  if (language == Language::Python) {
    full_name = fmt::format("{}.{}", signature.call.python_module, signature.name);
    function = boost::replace_first_copy(full_name, kFunctional, "F");
  }
  Json data = arguments_data(call, language);
  data.update({{"op", signature.name},
               {"full_name", full_name},
               {"function", function},
               {"options_type", signature.call.cpp_options},
               {"outputs", json_list(signature.outputs, &Output::name)},
               {"returns_tuple", signature.outputs.size() > 1},
               {"threads", call.threads},
               {"no_grad", call.autograd == Autograd::Off},
               {"backward_calls", backward_calls(prepared)},
               {"may_raise", prepared.validity().requirement != Requirement::Compute}});
  return data;
}

Json imports_data(const Case& test_case, Language language) {
  std::set<std::string_view> imports;
  bool uses_functional = false;
  const auto add = [&](const CallSpelling& call) {
    uses_functional |= call.cpp_function.starts_with("F::");
    imports.insert(language == Language::Cpp           ? call.cpp_header
                   : call.python_module == kFunctional ? "torch.nn.functional as F"
                                                       : call.python_module);
  };
  add(test_case.signature->call);
  for (const Case& earlier : test_case.after) add(earlier.signature->call);
  imports.erase("torch");
  return {{"operator_imports", imports}, {"uses_functional", uses_functional}};
}

}  // namespace bagcheck::program
