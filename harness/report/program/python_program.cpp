#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "judge/compare.hpp"
#include "report/program/checks.hpp"
#include "report/program/literals.hpp"
#include "report/program/script.hpp"
#include "support/text.hpp"

namespace bagcheck::program {
namespace python {
namespace {

std::string text_literal(std::string_view text) { return string_literal(kPython, text); }

constexpr std::string_view kImportFile = R"(
def import_file(path):
    sys.path.insert(0, os.path.dirname(path))
    name = os.path.basename(path)[:-3].replace(".", "_")
    while name in sys.modules:  # Another module of its name keeps that name.
        if getattr(sys.modules[name], "__file__", None) == path:
            return sys.modules[name]
        name += "_"
    spec = importlib.util.spec_from_file_location(name, path)
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


)";

/// `alias` is empty for a module that is imported only for what importing it does.
std::string import_lines(const std::string& module, std::string_view alias) {
  std::string lines;
  if (module.starts_with("bagcheck_runner.")) {
    lines = "# Part of bagcheck: put runners/python of its source tree on PYTHONPATH.\n";
  }
  return lines + fmt::format("{}{}{}({})\n", alias, alias.empty() ? "" : " = ",
                             module.ends_with(".py") ? "import_file" : "importlib.import_module",
                             text_literal(module));
}

std::string plugin_lines(const Launch& launch) {
  return fmt::format(R"(plugin = ctypes.CDLL({0}, ctypes.RTLD_GLOBAL)
if hasattr(plugin, "bagcheck_initialize"):
    plugin.bagcheck_initialize.restype = ctypes.c_char_p
    error = plugin.bagcheck_initialize()
    assert error is None, error
if not hasattr(torch, {1}):  # Python wants a module for each device.
    torch._register_device_module({1}, types.ModuleType({1}))
)",
                     text_literal(launch.plugin), text_literal(device_type(launch)));
}

std::string backend_lines(const Launch& launch) {
  std::string lines;
  const bool imports = !launch.imports.empty() || !launch.entry.empty() || !launch.hooks.empty();
  if (imports && !launch.folder.empty()) {
    lines += fmt::format("sys.path.append({})\n", text_literal(launch.folder));
  }
  for (const std::string& module : launch.imports) lines += import_lines(module, "");
  if (!launch.hooks.empty()) {
    lines += import_lines(launch.hooks, "hooks");
    lines += "synchronize = getattr(hooks, \"synchronize\", lambda: None)\n";
  } else if (device_type(launch) == "xla") {
    lines += "from torch_xla.core.xla_model import mark_step as synchronize\n";
  } else if (device_type(launch) == "lazy") {
    const std::string start = "torch._lazy.ts_backend.init()\n";
    lines += "import torch._lazy.ts_backend\n";
    // A second start raises, and an import may have made the first.
    lines += imports ? "with contextlib.suppress(RuntimeError):\n    " + start : start;
  }
  if (!launch.entry.empty()) lines += import_lines(launch.entry, "entry");
  if (lines.find("import_file(") != std::string::npos) lines.insert(0, kImportFile);
  if (!launch.plugin.empty()) lines += plugin_lines(launch);
  return lines + fmt::format("device = torch.device({})\n", text_literal(launch.device));
}

std::string environment_lines(const Launch& launch) {
  std::string lines;
  for (const auto& [name, value] : launch.env) {
    lines += fmt::format("os.environ[{}] = {}\n", text_literal(name), text_literal(value));
    if (name == "PYTHONPATH") lines += "sys.path[:0] = os.environ[\"PYTHONPATH\"].split(\":\")\n";
  }
  return lines.empty() ? lines : lines + "\n";
}

std::string variable_lines(const Variable& variable) {
  const Tensor& tensor = variable.tensor;
  const std::string& name = variable.name;
  const std::string_view leaf = tensor.requires_grad() ? ".requires_grad_()" : "";
  if (variable.is_view()) {
    const std::vector<double> storage = tensor.storage();
    return wrapped(fmt::format(
               "{} = {}.to(device)", storage_name(name),
               tensor_literal(kPython, storage, {std::ssize(storage)}, tensor.dtype()))) +
           fmt::format("{} = {}.as_strided({}, {}, {}).detach(){}\n", name, storage_name(name),
                       shape_literal(kPython, tensor.shape()),
                       shape_literal(kPython, tensor.view().strides), tensor.view().offset, leaf);
  }
  const std::string values =
      tensor_literal(kPython, tensor.values(), tensor.shape(), tensor.dtype());
  if (variable.skipped_rows == 0) {
    return wrapped(fmt::format("{} = {}.to(device){}", name, values, leaf));
  }
  return fmt::format("{} = torch.zeros({}, dtype={})\n", name,
                     shape_literal(kPython, variable.full_shape()),
                     dtype_literal(kPython, tensor.dtype())) +
         wrapped(fmt::format("{}[{}:] = {}", name, variable.skipped_rows, values)) +
         fmt::format("{0} = {0}.to(device){1}\n", name, leaf);
}

class Writer {
 public:
  explicit Writer(const Script& script) : script_(script), launch_(script.launch) {}

  std::string program() const {
    const std::string setup = environment_lines(launch_) +
                              "import torch\nimport torch.nn.functional as F\n\n" +
                              backend_lines(launch_);
    std::string body = script_.checks.empty() ? "" : check_function(script_) + "\n";
    for (const Step& step : script_.earlier) body += "\n# An earlier call.\n" + earlier(step);
    body += "\n" + variables(script_.step) + verdict(script_.step);
    std::string imports;
    for (const std::string module :
         {"contextlib", "ctypes", "importlib", "importlib.util", "os", "sys", "types"}) {
      if (setup.find(module + ".") != std::string::npos ||
          body.find(module + ".") != std::string::npos) {
        imports += "import " + module + "\n";
      }
    }
    return header() + imports + (imports.empty() ? "" : "\n") + setup + body;
  }

 private:
  std::string header() const {
    // Python takes a comment in the first two lines for an encoding, so they hold no user's text.
    std::string text = fmt::format(
        "# One call of torch.nn.functional.{}, written out by bagcheck.\n"
        "# It exits 0 if the backend is right.\n",
        script_.step.call.signature->name);
    if (launch_.runner == RunnerKind::Native) {
      text += "# A fault of libtorch's C++ frontend shows only in the program of --emit cpp.\n";
    }
    const std::string run = shell_word(launch_.python.empty() ? "python" : launch_.python);
    const std::string command = start_command(launch_, run + " bug.py");
    return command == "python bug.py" ? text : text + comment(kPython, "Run: " + command);
  }

  static std::string variables(const Step& step) {
    std::string lines = fmt::format("torch.set_num_threads({})\n", step.call.threads);
    for (const Variable& variable : step.variables) lines += variable_lines(variable);
    return lines;
  }

  std::string synchronize() const {
    return !launch_.hooks.empty() || device_type(launch_) == "xla" ? "synchronize()\n" : "";
  }

  /// A lazy device computes, and raises, only when a result is fetched.
  std::string fetch() const { return script_.needs(Need::NoValues) ? "" : "output.cpu()\n"; }

  std::string forward(const Step& step) const {
    std::vector<std::string> arguments;
    for (std::size_t slot = 0; slot < step.call.arguments.size(); ++slot) {
      const Parameter& parameter = step.call.parameter(slot);
      const std::string text = argument_literal(kPython, parameter.name, step.call.arguments[slot]);
      if (text.empty() || parameter.type == ParameterType::Upstream) continue;
      arguments.push_back(parameter.required ? text : fmt::format("{}={}", parameter.name, text));
    }
    const std::string_view op = step.call.signature->name;
    const std::string function = launch_.entry.empty()
                                     ? fmt::format("F.{}", op)
                                     : fmt::format(R"(getattr(entry, "{0}", F.{0}))", op);
    const std::string call =
        wrapped(fmt::format("output = {}({})", function, fmt::join(arguments, ", ")));
    const bool off = step.call.autograd == Autograd::Off;
    return (off ? "with torch.no_grad():\n" + indented(call, 4) : call) + synchronize();
  }

  std::string backward(const Step& step) const {
    if (step.backward_passes == 0) return "";
    const bool given = std::ranges::count(step.variables, "grad_output", &Variable::name) > 0;
    const std::string call =
        given ? "output.backward(grad_output" : "output.backward(torch.ones_like(output)";
    return (step.backward_passes > 1 ? call + ", retain_graph=True)\n" : "") + call + ")\n" +
           synchronize();
  }

  std::string earlier(const Step& step) const {
    const std::string calls = forward(step) + fetch() + backward(step);
    if (step.validity.requirement == Requirement::Compute) return variables(step) + calls;
    const std::string quietly = "with contextlib.suppress(Exception):";
    const std::string drain = quietly + "  # A device may raise an error once more.\n" +
                              "    torch.zeros(1).to(device).neg().cpu()\n";
    return variables(step) + quietly + "\n" + indented(calls, 4) +
           (launch_.device == "cpu" ? "" : drain);
  }

  /// An error in these lines ends the program well.
  static std::string may_raise(const Step& step, const std::string& lines) {
    if (step.validity.requirement == Requirement::Compute || lines.empty()) return lines;
    return "try:\n" + indented(lines, 4) +
           fmt::format("except Exception as error:\n    if {} in str(error):\n        raise\n",
                       text_literal(kIllegalAccess)) +
           "    print(f\"Refused: {error}\")\n    sys.exit(0)\n";
  }

  std::string verdict(const Step& step) const {
    const std::string reason(step.validity.reason);
    if (step.validity.requirement == Requirement::Refuse) {
      return may_raise(step, forward(step) + fetch()) +
             fmt::format("raise AssertionError({})\n",
                         text_literal("the call returns, although " + reason));
    }
    if (!step.validity.has_results()) {
      return comment(kPython, "Only a crash or a hang is wrong here: " + reason + ".") +
             may_raise(step, forward(step) + fetch() + backward(step)) + "print(output)\n";
    }
    std::string lines = copies() + "\n";
    if (step.validity.requirement != Requirement::Compute) {
      lines += comment(kPython, "A backend may refuse this: " + reason + ".");
    }
    lines += may_raise(step, forward(step)) + check_line(script_.checks.front());
    lines += may_raise(step, backward(step));
    for (const Check& check : std::span(script_.checks).subspan(1)) lines += check_line(check);
    if (script_.untouched.empty()) return lines;
    return lines + "for name, tensor in inputs.items():\n" +
           fmt::format("    check(name + \" afterwards\", tensor, before[name]{})\n",
                       script_.needs(Need::SignedZeros) ? ", signs=True" : "");
  }

  std::string copies() const {
    if (script_.untouched.empty()) return "";
    std::vector<std::string> entries;
    entries.reserve(script_.untouched.size());
    for (const std::string& name : script_.untouched) {
      entries.push_back(fmt::format(R"("{0}": {0})", name));
    }
    return wrapped(fmt::format("inputs = {{{}}}", fmt::join(entries, ", "))) +
           "before = {name: tensor.detach().cpu().clone() for name, tensor in inputs.items()}\n";
  }

  const Script& script_;
  const Launch& launch_;
};

}  // namespace
}  // namespace python

std::string python_program(const Script& script) { return python::Writer(script).program(); }

}  // namespace bagcheck::program
