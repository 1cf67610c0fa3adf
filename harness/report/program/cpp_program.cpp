#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "model/errors.hpp"
#include "report/program/literals.hpp"
#include "report/program/script.hpp"

namespace bagcheck::program {
namespace cpp {
namespace {

constexpr Language kCpp = Language::Cpp;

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

constexpr auto kCheckFunction = std::to_array<Piece>({
    {Need::Always, R"(
struct Rules {
  std::optional<at::ScalarType> dtype;
  at::Tensor slack = at::zeros({});
)"},
    {Need::Sparse, "  bool sparse = false;\n"},
    {Need::SkippedRows, "  int64_t skipped = 0;\n"},
    {Need::SignedZeros, "  bool signs = false;\n"},
    {Need::Pools, "  std::vector<std::pair<at::Tensor, double>> ties;\n"},
    {Need::Always, R"(};

at::Tensor close_to(at::Tensor actual, at::Tensor expected, at::Tensor slack) {
  at::Tensor may_be_nan = expected.isnan() | (expected.isinf() & (slack > 0));
  return (actual == expected) | (actual.isnan() & may_be_nan) |
         ((actual - expected).abs() <= slack) | slack.isinf();
}

void check(std::string name, at::Tensor actual, at::Device device, at::Tensor expected,
           Rules rules = {}) {
)"},
    {Need::MissingGradient,
     R"(  if (!actual.defined() && name.ends_with(".grad") && !expected.any().item<bool>()) return;
)"},
    {Need::Always, R"(  TORCH_CHECK(actual.defined(), name, " is undefined");
  std::vector<int64_t> shape = expected.sizes().vec();
)"},
    {Need::SkippedRows, "  if (rules.skipped > 0) shape[0] += rules.skipped;\n"},
    {Need::Always,
     R"(  TORCH_CHECK(actual.sizes().equals(shape), name, " has the shape ", actual.sizes());
  TORCH_CHECK(actual.scalar_type() == rules.dtype.value_or(expected.scalar_type()), name, " is ",
              actual.scalar_type());
  TORCH_CHECK(actual.device().type() == device.type(), name, " is on ", actual.device());
)"},
    {Need::StrictlySparse,
     R"(  TORCH_CHECK(actual.is_sparse() || !rules.sparse, name, " is dense, expected sparse");
)"},
    {Need::Sparse, R"(  if (rules.sparse && actual.is_sparse()) {
    // Added up in float64, as to_dense() in a narrow dtype would round.
    at::Tensor rows = actual._indices().cpu().clone();
    rows[0] -= actual.size(0) - expected.size(0);
    TORCH_CHECK(((rows[0] >= 0) & (rows[0] < expected.size(0))).all().item<bool>(), name,
                " has entries in wrong rows");
    at::Tensor values = actual._values().cpu().to(at::kDouble);
    auto coo = values.options().layout(at::kSparse);
    actual = at::sparse_coo_tensor(rows, values, expected.sizes(), coo).to_dense();
  }
)"},
    {Need::Always, R"(  TORCH_CHECK(!actual.is_sparse(), name, " is sparse, expected dense");
  actual = actual.detach().cpu();
)"},
    {Need::SkippedRows, R"(  if (actual.sizes() != expected.sizes()) {
    TORCH_CHECK(!actual.slice(0, 0, rules.skipped).any().item<bool>(), name, " has stray rows");
    actual = actual.slice(0, rules.skipped);
  }
)"},
    {Need::Always, R"(  actual = actual.to(at::kDouble);
  expected = expected.to(at::kDouble);
  at::Tensor right = close_to(actual, expected, rules.slack);
)"},
    {Need::SignedZeros,
     "  if (rules.signs) right &= (expected != 0) | (actual.signbit() == expected.signbit());\n"},
    {Need::Always,
     R"(  TORCH_CHECK(right.all().item<bool>(), name, " is\n", actual, "\nexpected\n", expected);
)"},
    {Need::Pools, R"(  // Rows that tie in max may share the gradient in any way.
  for (const auto& [places, margin] : rules.ties) {
    at::Tensor given = actual.take(places).sum(), total = expected.take(places).sum();
    TORCH_CHECK(close_to(given, total, tensor(at::kDouble, {}, {margin})).item<bool>(),
                "tied rows of ", name, " get ", given, ", expected ", total);
  }
)"},
    {Need::Always, "}\n"},
});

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
         "#include <torch/enum.h>\n#include <torch/nn/functional/embedding.h>\n\n"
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

struct ArgumentText {
  std::string_view name;
  std::string operator()(std::monostate /*absent*/) const { return ""; }
  std::string operator()(bool flag) const { return flag ? "true" : "false"; }
  std::string operator()(std::int64_t integer) const { return std::to_string(integer); }
  std::string operator()(double real) const { return number_literal(kCpp, real, DType::Float64); }
  std::string operator()(Mode mode) const {
    if (mode == Mode::Invalid) {
      throw InputError("--emit cpp: C++ has no way to name an unknown mode");
    }
    return mode == Mode::Sum ? "torch::kSum" : mode == Mode::Mean ? "torch::kMean" : "torch::kMax";
  }
  std::string operator()(const Tensor& /*tensor*/) const { return std::string(name); }
};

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
  std::string lines;
  for (const Variable& variable : step.variables) lines += variable_lines(variable);
  lines += fmt::format("F::{} options;\n", options_type(step.call.signature->name));
  for (std::size_t slot = 0; slot < step.call.arguments.size(); ++slot) {
    const Parameter& parameter = step.call.parameter(slot);
    const std::string text = std::visit(ArgumentText{parameter.name}, step.call.arguments[slot]);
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

std::string check_line(const Check& check) {
  const Expected& expected = check.expected;
  const ResultName& name = expected.name;
  std::vector<std::string> rules;
  if (check.literal_dtype() != expected.dtype) {
    rules.push_back(".dtype = " + dtype_literal(kCpp, expected.dtype));
  }
  if (const std::string slack = check.slack_literal(kCpp); !slack.empty()) {
    rules.push_back(".slack = " + slack);
  }
  if (expected.sparse) rules.emplace_back(".sparse = true");
  if (check.skipped_rows > 0) rules.push_back(fmt::format(".skipped = {}", check.skipped_rows));
  if (check.signed_zeros()) rules.emplace_back(".signs = true");
  std::vector<std::string> ties;
  ties.reserve(expected.pools.size());
  for (const Pool& pool : expected.pools) {
    ties.push_back(fmt::format("{{tensor(at::kLong, {{{}}}, {}), {}}}", pool.elements.size(),
                               list_literal(kCpp, pool.elements),
                               number_literal(kCpp, pool.slack, DType::Float64)));
  }
  if (!ties.empty()) rules.push_back(fmt::format(".ties = {{{}}}", fmt::join(ties, ", ")));
  return wrapped(fmt::format(
      "check({}, {}{}, device, {}{});", string_literal(kCpp, label_of(name)),
      name.role == Role::StorageAfter ? storage_name(name.tensor) : std::string(name.tensor),
      name.role == Role::Gradient ? ".grad()" : "",
      tensor_literal(kCpp, expected.values, expected.shape, check.literal_dtype()),
      rules.empty() ? "" : fmt::format(", {{{}}}", fmt::join(rules, ", "))));
}

std::string earlier(const Step& step, const Launch& launch) {
  const auto quietly = [](const std::string& lines) {
    return "try {\n" + indented(lines, 2) + "} catch (const std::exception&) {\n}\n";
  };
  std::string calls = fetched_forward(step) + backward(step);
  if (step.standing.duty != Duty::Compute) {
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
  if (step.standing.duty == Duty::Compute || lines.empty()) return lines;
  return "try {\n" + indented(lines, 2) + R"(} catch (const std::exception& error) {
  std::cout << "Refused: " << error.what() << "\n";
  return 0;
}
)";
}

std::string verdict(const Script& script) {
  const Step& step = script.step;
  const std::string reason(step.standing.reason);
  if (step.standing.duty == Duty::Refuse) {
    return may_raise(step, fetched_forward(step)) +
           fmt::format("TORCH_CHECK(false, {});\n",
                       string_literal(kCpp, "the call returns, although " + reason));
  }
  if (!step.standing.has_results()) {
    return comment(kCpp, "Only a crash or a hang is wrong here: " + reason + ".") +
           may_raise(step, fetched_forward(step) + backward(step)) +
           "std::cout << output.cpu() << \"\\n\";\n";
  }
  std::string lines;
  for (const std::string& name : script.untouched) {
    lines += fmt::format("at::Tensor {0}_before = {0}.detach().cpu().clone();\n", name);
  }
  lines += '\n';
  if (step.standing.duty != Duty::Compute) {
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
  if (!script.checks.empty()) text += script.assemble(cpp::kCheckFunction);
  std::string body = cpp::backend_lines(launch);
  for (const Step& step : script.earlier) body += cpp::earlier(step, launch);
  body += cpp::declarations(script.step) + cpp::verdict(script);
  return text + "\nint main() {\n" + indented(body, 2) + "}\n";
}

}  // namespace bagcheck::program
