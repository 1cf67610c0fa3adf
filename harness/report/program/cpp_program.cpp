#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "judge/compare.hpp"
#include "report/program/checks.hpp"
#include "report/program/literals.hpp"
#include "report/program/script.hpp"

namespace bagcheck::program {
namespace cpp {
namespace {

constexpr std::string_view kBuildComment =
    R"(// With TORCH set to a libtorch folder or to site-packages/torch:
//   g++ -std=c++20 bug.cpp -o bug -I$TORCH/include -I$TORCH/include/torch/csrc/api/include
//     -L$TORCH/lib -Wl,-rpath,$TORCH/lib -Wl,--no-as-needed -ltorch -ltorch_cpu -lc10 -ldl
)";

constexpr std::string_view kTensorFunction = R"(
namespace F = torch::nn::functional;

// The values repeat until the tensor is full.
at::Tensor tensor(at::ScalarType dtype, std::vector<int64_t> shape, std::vector<double> values) {
  at::Tensor result = at::empty(shape, at::kDouble);
  double* data = result.data_ptr<double>();
  for (int64_t i = 0; i < result.numel(); ++i) data[i] = values[i % values.size()];
  return result.to(dtype);
}
)";

std::string backend_lines(const Launch& launch) {
  std::string lines;
  for (const auto& [name, value] : launch.env) {
    lines += fmt::format("setenv({}, {}, 1);\n", string_literal(kCpp, name),
                         string_literal(kCpp, value));
  }
  if (!launch.plugin.empty()) {
    lines += fmt::format(R"(void* plugin = dlopen({}, RTLD_NOW | RTLD_GLOBAL);
TORCH_CHECK(plugin, dlerror());
if (void* initialize = dlsym(plugin, "bagcheck_initialize")) {{
  const char* error = reinterpret_cast<const char* (*)()>(initialize)();
  TORCH_CHECK(!error, error);
}}
)",
                         string_literal(kCpp, launch.plugin));
  }
  if (device_type(launch) == "lazy") lines += "torch::lazy::InitTorchScriptBackend();\n";
  return lines + fmt::format("const at::Device device({});\n", string_literal(kCpp, launch.device));
}

std::string includes(const Launch& launch) {
  std::string lines = launch.plugin.empty() ? "" : "#include <dlfcn.h>\n";
  if (device_type(launch) == "lazy") {
    lines += "#include <torch/csrc/lazy/ts_backend/ts_backend_impl.h>\n";
  }
  return lines +
         "#include <ATen/Parallel.h>\n#include <torch/enum.h>\n#include "
         "<torch/nn/functional/embedding.h>\n\n"
         "#include <cmath>\n#include <cstdlib>\n#include <iostream>\n";
}

std::string variable_lines(const Variable& variable) {
  const Tensor& tensor = variable.tensor;
  const std::string& name = variable.name;
  const std::string_view leaf = tensor.requires_grad() ? ".requires_grad_()" : "";
  if (variable.is_view()) {
    const std::vector<double> storage = tensor.storage();
    return wrapped(
               fmt::format("at::Tensor {} = {}.to(device);", storage_name(name),
                           tensor_literal(kCpp, storage, {std::ssize(storage)}, tensor.dtype()))) +
           fmt::format("at::Tensor {} = {}.as_strided({}, {}, {}).detach(){};\n", name,
                       storage_name(name), shape_literal(kCpp, tensor.shape()),
                       shape_literal(kCpp, tensor.view().strides), tensor.view().offset, leaf);
  }
  const std::string values = tensor_literal(kCpp, tensor.values(), tensor.shape(), tensor.dtype());
  if (variable.skipped_rows == 0) {
    return wrapped(fmt::format("at::Tensor {} = {}.to(device){};", name, values, leaf));
  }
  return fmt::format("at::Tensor {} = at::zeros({}, {});\n", name,
                     shape_literal(kCpp, variable.full_shape()),
                     dtype_literal(kCpp, tensor.dtype())) +
         wrapped(fmt::format("{}.slice(0, {}).copy_({});", name, variable.skipped_rows, values)) +
         fmt::format("{0} = {0}.to(device){1};\n", name, leaf);
}

/// "embedding_bag" has "EmbeddingBagFuncOptions".
std::string options_type(std::string_view op) {
  std::string type;
  for (std::size_t at = 0; at < op.size(); ++at) {
    const bool starts_word = at == 0 || op[at - 1] == '_';
    if (op[at] != '_') type += starts_word ? static_cast<char>(op[at] - 'a' + 'A') : op[at];
  }
  return type + "FuncOptions";
}

/// The variables of a call, its options and a place for its output.
std::string declarations(const Step& step) {
  std::string lines = fmt::format("at::set_num_threads({});\n", step.call.threads);
  for (const Variable& variable : step.variables) lines += variable_lines(variable);
  lines += fmt::format("F::{} options;\n", options_type(step.call.signature->name));
  for (std::size_t slot = 0; slot < step.call.arguments.size(); ++slot) {
    const Parameter& parameter = step.call.parameter(slot);
    const std::string text = argument_literal(kCpp, parameter.name, step.call.arguments[slot]);
    if (!text.empty() && !parameter.required && parameter.type != ParameterType::Upstream) {
      lines += fmt::format("options.{}({});\n", parameter.name, text);
    }
  }
  return lines + "at::Tensor output;\n";
}

std::string forward(const Step& step) {
  std::string call = fmt::format("output = F::{}(", step.call.signature->name);
  for (const Parameter& parameter : step.call.signature->parameters) {
    if (parameter.required) call += fmt::format("{}, ", parameter.name);
  }
  call += "options);\n";
  return step.call.autograd == Autograd::Off ? "{\n  at::NoGradGuard no_grad;\n  " + call + "}\n"
                                             : call;
}

/// A lazy device computes, and raises, only when a result is fetched.
std::string fetched_forward(const Step& step) { return forward(step) + "output.cpu();\n"; }

std::string backward(const Step& step) {
  if (step.backward_passes == 0) return "";
  const bool given = std::ranges::count(step.variables, "grad_output", &Variable::name) > 0;
  const std::string call =
      given ? "output.backward(grad_output" : "output.backward(at::ones_like(output)";
  return (step.backward_passes > 1 ? call + ", /*retain_graph=*/true);\n" : "") + call + ");\n";
}

std::string earlier(const Step& step, const Launch& launch) {
  const auto quietly = [](const std::string& lines) {
    return "try {\n" + indented(lines, 2) + "} catch (const std::exception&) {\n}\n";
  };
  std::string calls = fetched_forward(step) + backward(step);
  if (step.validity.requirement != Requirement::Compute) {
    calls = quietly(calls);
    if (launch.device != "cpu") {
      calls += quietly(
          "at::zeros({1}).to(device).neg().cpu();  // A device may raise an error once more.\n");
    }
  }
  return "{  // An earlier call.\n" + indented(declarations(step) + calls, 2) + "}\n";
}

/// An error in these lines ends the program well.
std::string may_raise(const Step& step, const std::string& lines) {
  if (step.validity.requirement == Requirement::Compute || lines.empty()) return lines;
  return "try {\n" + indented(lines, 2) +
         fmt::format(R"(}} catch (const std::exception& error) {{
  if (std::string(error.what()).find({}) != std::string::npos) throw;
  std::cout << "Refused: " << error.what() << "\n";
  return 0;
}}
)",
                     string_literal(kCpp, kIllegalAccess));
}

std::string verdict(const Script& script) {
  const Step& step = script.step;
  const std::string reason(step.validity.reason);
  if (step.validity.requirement == Requirement::Refuse) {
    return may_raise(step, fetched_forward(step)) +
           fmt::format("TORCH_CHECK(false, {});\n",
                       string_literal(kCpp, "the call returns, although " + reason));
  }
  if (!step.validity.has_results()) {
    return comment(kCpp, "Only a crash or a hang is wrong here: " + reason + ".") +
           may_raise(step, fetched_forward(step) + backward(step)) +
           "std::cout << output.cpu() << \"\\n\";\n";
  }
  std::string lines;
  for (const std::string& name : script.untouched) {
    lines += fmt::format("at::Tensor {0}_before = {0}.detach().cpu().clone();\n", name);
  }
  lines += '\n';
  if (step.validity.requirement != Requirement::Compute) {
    lines += comment(kCpp, "A backend may refuse this: " + reason + ".");
  }
  lines += may_raise(step, forward(step)) + check_line(script.checks.front());
  lines += may_raise(step, backward(step));
  for (const Check& check : std::span(script.checks).subspan(1)) lines += check_line(check);
  for (const std::string& name : script.untouched) {
    lines += fmt::format("check(\"{0} afterwards\", {0}, device, {0}_before{1});\n", name,
                         script.needs(Need::SignedZeros) ? ", {.signs = true}" : "");
  }
  return lines;
}

}  // namespace
}  // namespace cpp

std::string cpp_program(const Script& script) {
  const Launch& launch = script.launch;
  std::string text = fmt::format(
      "// One call of torch::nn::functional::{}, written out by bagcheck.\n"
      "// It exits 0 if the backend is right.\n{}",
      script.step.call.signature->name, cpp::kBuildComment);
  text += comment(Language::Cpp, "  " + start_command(launch, "./bug"));
  text += cpp::includes(launch).append(cpp::kTensorFunction);
  if (!script.checks.empty()) text += cpp::check_function(script);
  std::string body = cpp::backend_lines(launch);
  for (const Step& step : script.earlier) body += cpp::earlier(step, launch);
  body += cpp::declarations(script.step) + cpp::verdict(script);
  return text + "\nint main() {\n" + indented(body, 2) + "}\n";
}

}  // namespace bagcheck::program
