#include <algorithm>

#include "report/program/sections.hpp"
#include "support/files.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace bagcheck::program {
namespace {

/// `assignment` is empty for a module that is imported only for its side effects.
void write_import(Program& program, const std::string& module, std::string_view assignment) {
  if (module.starts_with("bagcheck_runner."))
    program.comment("Part of bagcheck: put runners/python of its source tree on PYTHONPATH.");
  const bool is_file = module.ends_with(".py");
  is_file ? program.use("import_file") : program.import("import importlib");
  program.line("{}{}({})", assignment, is_file ? "import_file" : "importlib.import_module",
               program.quoted(module));
}

bool uses_entry_helper(const std::string& entry) {
  return entry.ends_with(".py") && std::filesystem::is_regular_file(entry) &&
         read_file(entry, limits::kHandWrittenFileBytes).find("bagcheck_entry") !=
             std::string::npos;
}

/// "" for a device that is no GPU.
std::string gpu_synchronize(const std::string& type) {
  if (type != "cuda" && type != "xpu" && type != "mps") return "";
  return fmt::format("torch.{}.synchronize({})", type, type == "mps" ? "" : "device");
}

void write_python_backend(Program& program, const Launch& launch) {
  const std::string type = device_type(launch);
  const std::string gpu = gpu_synchronize(type);
  const bool imports = !launch.imports.empty() || !launch.hooks.empty() || !launch.entry.empty();
  if (imports && !launch.folder.empty()) {
    program.import("import sys");
    program.line("sys.path.append({})", program.quoted(launch.folder));
  }
  for (const std::string& module : launch.imports) write_import(program, module, "");
  if (!launch.hooks.empty()) {
    write_import(program, launch.hooks, "hooks = ");
    program.line(R"(synchronize = getattr(hooks, "synchronize", lambda: {}))",
                 gpu.empty() ? "None" : gpu);
  } else if (!gpu.empty()) {
    program.line("synchronize = lambda: {}", gpu);
  } else if (type == "xla") {
    program.line("from torch_xla.core.xla_model import mark_step as synchronize");
  } else if (type == "lazy") {
    program.import("import torch._lazy.ts_backend");
    const auto initialize = [&] { program.line("torch._lazy.ts_backend.init()"); };
    // A second init() raises, and an imported module may have made the first.
    imports ? program.ignoring_errors(initialize) : initialize();
  }
  if (uses_entry_helper(launch.entry)) {
    program.include("python/bagcheck_entry.py");
    program.import("import sys");
    program.line(R"(sys.modules["bagcheck_entry"] = sys.modules[__name__])");
  }
  if (!launch.entry.empty()) write_import(program, launch.entry, "entry = ");
}

}  // namespace

std::string start_command(const Launch& launch, Language language) {
  std::string command;
  for (const auto& [name, value] : launch.env) {
    // The loader reads these before the program's first line.
    if (name.starts_with("LD_"))
      command += shell_word(name + "=" + std::string(kValueInProfile)) + " ";
  }
  if (!command.empty()) command = "env " + command;
  for (const std::string& word : launch.command) command += shell_word(word) + " ";
  if (language == Language::Cpp) return command + "./bug";
  command += shell_word(launch.python.empty() ? "python" : launch.python) + " bug.py";
  return command == "python bug.py" ? "" : command;
}

void write_environment(Program& program, const Launch& launch) {
  for (const auto& [name, value] : launch.env) {
    program.import(program.pick("import os", "#include <cstdlib>"));
    // Only a built-in profile's values are no secret.
    if (!launch.is_built_in()) {
      program.use("set_from_profile");
      program.line("set_from_profile({}, {}){}", program.quoted(name),
                   program.quoted(launch.profile_file), program.pick("", ";"));
    } else if (program.in_python()) {
      program.line("os.environ[{}] = {}", program.quoted(name), program.quoted(value));
    } else {
      program.line("setenv({}, {}, 1);", program.quoted(name), program.quoted(value));
    }
    if (name != "PYTHONPATH" || !program.in_python()) continue;
    program.import("import sys");
    program.line(R"(sys.path[:0] = os.environ["PYTHONPATH"].split(":"))");
  }
}

void write_backend(Program& program, const Launch& launch) {
  const std::string plugin = program.quoted(launch.plugin);
  if (!launch.plugin.empty()) program.use("load_plugin");
  if (program.in_python()) {
    write_python_backend(program, launch);
    if (!launch.plugin.empty())
      program.line("load_plugin({}, {})", plugin, program.quoted(device_type(launch)));
    return program.line("device = torch.device({})", program.quoted(launch.device));
  }
  if (!launch.plugin.empty()) program.line("load_plugin({});", plugin);
  if (device_type(launch) == "lazy") {
    program.import("#include <torch/csrc/lazy/ts_backend/ts_backend_impl.h>");
    program.line("torch::lazy::InitTorchScriptBackend();");
  }
  program.line("const at::Device device({});", program.quoted(launch.device));
}

void write_synchronize(Program& program, const Launch& launch) {
  const std::string type = device_type(launch);
  if (program.in_python()) {
    if (!launch.hooks.empty() || type == "xla" || !gpu_synchronize(type).empty())
      program.line("synchronize()");
  } else if (type == "cuda") {
    program.import("#include <torch/cuda.h>");
    program.line("torch::cuda::synchronize(device.index());");
  }
}

}  // namespace bagcheck::program
