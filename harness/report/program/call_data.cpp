#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <set>

#include "report/program/literals.hpp"
#include "report/program/program_data.hpp"
#include "support/errors.hpp"
#include "support/resources.hpp"

namespace bagcheck::program {
namespace {

/// Programs in both languages call this namespace F.
constexpr std::string_view kFunctional = "torch.nn.functional";
/// A program has no access to these modules, and so gets a copy of their source.
constexpr std::string_view kOwnFunctions = "bagcheck_runner.functions.";

/// Without the docstring and the `__future__` import, which only a file's start may have.
std::string_view source_of(std::string_view module) {
  const std::string path = boost::replace_all_copy(std::string(module), ".", "/");
  const std::string_view source = *resource(fmt::format("runners/python/{}.py", path));
  constexpr std::string_view kPreamble = "from __future__ import annotations\n";
  return trimmed(source.substr(source.find(kPreamble) + kPreamble.size()));
}

/// A view has the values of its whole storage.
Json variable_data(std::string_view name, const Tensor& tensor, ValueWriter& writer) {
  const Language language = writer.language();
  Json data = {{"name", name},
               {"dtype", dtype_literal(language, tensor.dtype())},
               {"shape", shape_literal(language, tensor.full_shape())},
               {"skipped_rows", tensor.skipped_rows()},
               {"first_row", tensor.first_row()},
               {"row_step", tensor.row_step()},
               {"requires_grad", tensor.requires_grad()},
               {"values", writer.argument(tensor)},
               {"view", nullptr}};
  if (!is_view(tensor)) return data;
  data["view"] = {{"strides", shape_literal(language, tensor.view().strides)},
                  {"offset", tensor.view().offset}};
  return data;
}

Json arguments_data(const Case& call, ValueWriter& writer) {
  const Language language = writer.language();
  const bool all_positional = language == Language::Cpp && call.signature->call.cpp_options.empty();
  Json variables;
  Json positional;
  Json named;
  for (std::size_t slot = 0; slot < call.arguments.size(); ++slot) {
    const Parameter& parameter = call.parameter(slot);
    if (const Tensor* tensor = call.tensor(slot)) {
      variables.push_back(variable_data(parameter.name, *tensor, writer));
    }
    if (!parameter.is_passed()) continue;
    const std::string value = argument_literal(language, parameter.name, call.value_of(slot));
    if (parameter.required || all_positional) {
      positional.push_back(value);
    } else if (call.gives(parameter.name)) {
      named.push_back({{"name", parameter.name}, {"value", value}});
    }
  }
  return {{"variables", variables}, {"positional", positional}, {"named", named}};
}

Json auxiliary_names(const Signature& signature) {
  Json names;
  for (const Output& output : signature.outputs) {
    if (output.auxiliary) names.push_back(output.name);
  }
  return names;
}

/// The forward kernel whose auxiliary outputs a backward kernel takes, or null.
const Signature* preparation_of(const Case& test_case) {
  const std::vector<Signature>& others = test_case.signature->other_calls;
  const auto found =
      std::ranges::find(others, test_case.called().call.prepared_by, &Signature::name);
  return found == others.end() ? nullptr : &*found;
}

Json preparation_data(const Signature* forward, const Case& call, Language language) {
  if (forward == nullptr) return nullptr;
  Json positional;
  for (const Parameter& parameter : forward->parameters) {
    if (!parameter.is_passed()) continue;
    positional.push_back(argument_literal(language, parameter.name,
                                          call.value_of(call.signature->slot_of(parameter.name))));
  }
  Json taken;
  for (std::size_t index = 0; index < forward->outputs.size(); ++index) {
    if (forward->outputs[index].auxiliary)
      taken.push_back({{"name", forward->outputs[index].name}, {"index", index}});
  }
  return {{"function", language == Language::Cpp
                           ? std::string(forward->call.cpp_function)
                           : fmt::format("{}.{}", forward->call.python_module, forward->name)},
          {"positional", positional},
          {"taken", taken}};
}

/// One call of `backward` for each pass and differentiable output.
Json backward_calls(const PreparedCase& prepared) {
  const Case call = as_called(prepared.test_case());
  Json calls;
  if (call.transform == Transform::DoubleBackward || call.transform == Transform::PerSampleGrad)
    return calls;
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

Json call_data(const PreparedCase& prepared, ValueWriter& writer) {
  const Language language = writer.language();
  const Case call = as_called(prepared.test_case());
  const Signature& signature = *call.signature;
  if (language == Language::Cpp &&
      (signature.call.cpp_function.empty() || call.transform != Transform::None)) {
    throw InputError("--emit cpp: only Python has this call or transform; use --emit python");
  }
  if (language == Language::Cpp && !call.steps.empty()) {
    throw InputError("--emit cpp: only Python runs the steps of a sequence; use --emit python");
  }
  std::string function(signature.call.cpp_function);
  std::string full_name = boost::replace_first_copy(function, "F::", "torch::nn::functional::");
  if (language == Language::Python) {
    full_name = fmt::format("{}.{}", signature.call.python_module, signature.name);
    function = boost::replace_first_copy(full_name, kFunctional, "F");
    if (signature.call.python_module.starts_with(kOwnFunctions)) function = signature.name;
    if (signature.call.python_module.empty()) function = fmt::format("entry.{}", signature.name);
    if (!function.starts_with("F.") && !function.starts_with("torch.")) full_name = function;
  }
  Json data = arguments_data(call, writer);
  data.update(transform_data(prepared));
  data.update(
      {{"op", signature.name},
       {"preparation", preparation_data(preparation_of(prepared.test_case()), call, language)},
       {"auxiliary", auxiliary_names(signature)},
       {"goes_to_entry", call.call == kFunctionCall},
       {"wraps", signature.call.wraps},
       {"full_name", full_name},
       {"function", function},
       {"options_type", signature.call.cpp_options},
       {"outputs", json_list(signature.outputs, &Output::name)},
       {"returns_tuple", signature.outputs.size() > 1},
       {"threads", call.threads},
       {"no_grad", call.autograd == Autograd::Off},
       {"backward_calls", backward_calls(prepared)},
       {"may_raise", prepared.validity().requirement != Requirement::Compute}});
  data.update({{"deterministic", call.deterministic}, {"steps", nullptr}});
  if (!call.steps.empty()) add_steps(call, writer, data);
  return data;
}

Json variables_data(const Case& call, ValueWriter& writer) {
  return arguments_data(call, writer)["variables"];
}

Json imports_data(const Case& test_case, Language language) {
  std::set<std::string_view> imports;
  std::set<std::string_view> sources;
  bool uses_functional = false;
  const auto add = [&](const CallSpelling& call) {
    uses_functional |= call.cpp_function.starts_with("F::");
    if (language == Language::Python && call.python_module.starts_with(kOwnFunctions)) {
      sources.insert(source_of(call.python_module));
      return;
    }
    imports.insert(language == Language::Cpp           ? call.cpp_header
                   : call.python_module == kFunctional ? "torch.nn.functional as F"
                                                       : call.python_module);
  };
  add(test_case.called().call);
  if (const Signature* forward = preparation_of(test_case)) add(forward->call);
  for (const Case& earlier : test_case.after) add(earlier.called().call);
  std::erase_if(imports, [](std::string_view name) {
    return name.empty() || name == "torch" || name.starts_with("torch.ops.");
  });
  return {{"operator_imports", imports},
          {"function_sources", sources},
          {"uses_functional", uses_functional}};
}

}  // namespace bagcheck::program
