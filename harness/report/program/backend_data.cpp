#include <algorithm>

#include "report/program/literals.hpp"
#include "report/program/program_data.hpp"
#include "support/text.hpp"

namespace bagcheck::program {
namespace {

/// A shell command that starts the program with the settings that it cannot make itself.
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

bool is_file(std::string_view module) { return module.ends_with(".py"); }

/// `alias` is empty for a module that is imported only for its side effects.
Json module_data(const std::string& module, std::string_view alias) {
  if (module.empty()) return nullptr;
  return {{"module", string_literal(Language::Python, module)},
          {"alias", alias},
          {"is_file", is_file(module)},
          {"is_bagchecks", module.starts_with("bagcheck_runner.")}};
}

}  // namespace

Json backend_data(const Launch& launch, Language language) {
  const auto literal = [&](std::string_view text) { return string_literal(language, text); };
  const auto variable_data = [&](const auto& variable) -> Json {
    // Only a built-in profile's values are no secret.
    return {{"name", literal(variable.first)},
            {"value", launch.is_built_in() ? literal(variable.second) : ""},
            {"is_python_path", variable.first == "PYTHONPATH"}};
  };
  const std::string type = device_type(launch);
  const bool is_gpu = type == "cuda" || type == "xpu" || type == "mps";
  return {
      {"command", start_command(launch, language)},
      {"native_runner", launch.runner == RunnerKind::Native},
      {"environment", json_list(launch.env, variable_data)},
      {"profile", launch.env.empty() || launch.is_built_in() ? "" : literal(launch.profile_file)},
      {"folder", launch.folder.empty() ? "" : literal(launch.folder)},
      {"plugin", launch.plugin.empty() ? "" : literal(launch.plugin)},
      {"imports",
       json_list(launch.imports, [](const auto& name) { return module_data(name, ""); })},
      {"hooks", module_data(launch.hooks, "hooks")},
      {"entry", module_data(launch.entry, "entry")},
      {"imports_modules",
       !launch.imports.empty() || !launch.hooks.empty() || !launch.entry.empty()},
      {"imports_files", std::ranges::any_of(launch.imports, is_file) || is_file(launch.hooks) ||
                            is_file(launch.entry)},
      {"synchronizes", !launch.hooks.empty() || type == "xla" || is_gpu},
      // That of `mps` takes no device.
      {"gpu_synchronize",
       is_gpu ? "torch." + type + ".synchronize(" + (type == "mps" ? ")" : "device)") : ""},
      {"device", literal(launch.device)},
      {"device_type", literal(type)},
      {"is_cpu", launch.device == "cpu"},
      {"is_cuda", type == "cuda"},
      {"is_lazy", type == "lazy"},
      {"is_meta", type == "meta"},
      {"is_xla", type == "xla"}};
}

}  // namespace bagcheck::program
