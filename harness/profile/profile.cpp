#include "profile/profile.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "query/condition_json.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

/// In "env" and "command", where a relative path would be taken from the working directory.
constexpr std::string_view kProfileFolderVariable = "${PROFILE_DIR}";

std::string beside(const std::filesystem::path& folder, const std::string& path) {
  return path.empty() ? path : (folder / path).lexically_normal().string();
}

/// A bare name is looked up on PATH, as a shell would.
std::string program_beside(const std::filesystem::path& folder, const std::string& program) {
  return program.find('/') == std::string::npos ? program : beside(folder, program);
}

std::string module_beside(const std::filesystem::path& folder, const std::string& module) {
  return module.ends_with(".py") ? beside(folder, module) : module;
}

/// Not what follows the colon of a URL, nor a folder that the system has on every machine.
bool moves_with_profile(const std::string& path, const std::filesystem::path& folder) {
  constexpr std::array kSystem = {"//",      "/usr/", "/opt/", "/lib/",
                                  "/lib64/", "/bin/", "/etc/", "/dev/"};
  const auto is_below = [&](const char* prefix) { return (path + "/").starts_with(prefix); };
  return path.starts_with('/') &&
         (path.starts_with(folder.string()) || std::ranges::none_of(kSystem, is_below));
}

double read_seconds(const JsonNode& node) {
  if (!(node.number() > 0 && node.number() <= 1e6)) node.fail("expected seconds, above 0");
  return node.number();
}

/// These may stand in the profile itself or in its "capabilities".
void read_demands(const JsonNode& node, Capabilities& capabilities) {
  if (const auto form = node.find("sparse_gradient")) {
    capabilities.sparse_gradient = form->choice<SparseGradient>("sparse_gradient");
  }
  if (const auto accumulator = node.find("accumulator")) {
    capabilities.accumulator = accumulator->choice<Accumulator>("accumulator");
  }
  capabilities.aborts_on_invalid |= node.flag("aborts_on_invalid");
  for (const Condition& condition : node.list("require_native", read_condition)) {
    capabilities.require_native.push_back(condition);
  }
}

Capabilities read_capabilities(const JsonNode& profile) {
  Capabilities capabilities;
  read_demands(profile, capabilities);
  const auto node = profile.find("capabilities");
  if (!node) return capabilities;
  node->allow_keys({"dtypes", "unsupported", "require_native", "sparse_gradient", "accumulator",
                    "aborts_on_invalid"});
  for (const auto* key : {"sparse_gradient", "accumulator", "aborts_on_invalid"}) {
    if (node->find(key) && profile.find(key)) node->at(key).fail("the profile sets this already");
  }
  read_demands(*node, capabilities);
  capabilities.dtypes =
      node->list("dtypes", [](const JsonNode& dtype) { return dtype.choice<DType>("dtype"); });
  if (node->find("dtypes") && capabilities.dtypes.empty()) {
    node->at("dtypes").fail("expected at least one dtype");
  }
  capabilities.unsupported = node->list("unsupported", read_condition);
  return capabilities;
}

std::string profile_digest(const Json& profile) {
  // This kind of JSON value sorts its keys.
  nlohmann::json sorted = profile;
  for (const char* key : {"note", "$schema", "schema"}) sorted.erase(key);
  return digest_text(digest_of(sorted.dump()));
}

RunnerKind read_runner(const JsonNode& node, const Launch& launch) {
  const bool needs_python = !launch.python.empty() || !launch.imports.empty() ||
                            !launch.entry.empty() || !launch.hooks.empty();
  const std::string type = launch.device.substr(0, launch.device.find(':'));
  const bool in_libtorch = type == "cpu" || type == "lazy" || type == "cuda";
  RunnerKind runner = !launch.plugin.empty() || (in_libtorch && !needs_python) ? RunnerKind::Native
                                                                               : RunnerKind::Python;
  if (const auto named = node.find("runner")) runner = named->choice<RunnerKind>("runner");
  if (runner == RunnerKind::Native && needs_python) {
    node.fail(R"("python", "import", "entry" and "hooks" need the Python runner)");
  }
  if (runner == RunnerKind::Python && !launch.plugin.empty()) {
    node.at("plugin").fail("a plugin needs the native runner");
  }
  return runner;
}

}  // namespace

bool Capabilities::supports(const Case& test_case, const Features& features) const {
  for (std::size_t slot = 0; slot < test_case.arguments.size() && !dtypes.empty(); ++slot) {
    const Tensor* tensor = test_case.tensor(slot);
    if (tensor != nullptr && std::ranges::count(dtypes, tensor->dtype()) == 0 &&
        std::ranges::count(dtypes, is_floating(tensor->dtype()), is_floating) > 0) {
      return false;
    }
  }
  return !any_matches(unsupported, features);
}

Launch Launch::resolved(const std::filesystem::path& profile_folder) const {
  Launch launch = *this;
  // Reports of 0.1.0 hold absolute paths.
  if (!std::filesystem::path(folder).is_absolute()) launch.folder = profile_folder.string();
  launch.python = program_beside(profile_folder, python);
  for (std::string& word : launch.command)
    boost::replace_all(word, kProfileFolderVariable, profile_folder.string());
  if (!command.empty()) launch.command[0] = program_beside(profile_folder, launch.command[0]);
  for (std::string& module : launch.imports) module = module_beside(profile_folder, module);
  launch.entry = module_beside(profile_folder, entry);
  launch.hooks = module_beside(profile_folder, hooks);
  launch.plugin = beside(profile_folder, plugin);
  for (auto& [name, value] : launch.env) {
    boost::replace_all(value, kProfileFolderVariable, profile_folder.string());
  }
  return launch;
}

Launch without_absolute_paths(Launch launch, const std::filesystem::path& profile_folder) {
  namespace fs = std::filesystem;
  const auto relative = [&](const fs::path& path) {
    return path.is_absolute() ? path.lexically_relative(profile_folder.lexically_normal()) : path;
  };
  const auto program = [&](const fs::path& path) {
    if (!path.is_absolute()) return path;
    const bool inside = !relative(path).empty() && *relative(path).begin() != "..";
    return inside ? "." / relative(path) : path.filename();
  };
  launch.python = program(launch.python);
  if (!launch.command.empty()) launch.command[0] = program(launch.command[0]);
  for (std::string& word : launch.command) {
    if (profile_folder.is_absolute() && profile_folder.has_relative_path()) {
      boost::replace_all(word, (profile_folder / "").lexically_normal().string(),
                         fmt::format("{}/", kProfileFolderVariable));
    }
  }
  for (std::string& module : launch.imports) module = relative(module);
  for (std::string* path : {&launch.entry, &launch.hooks, &launch.plugin}) *path = relative(*path);
  for (auto& [name, value] : launch.env) {
    std::vector<std::string> entries;
    for (std::string& entry : boost::split(entries, value, boost::is_any_of(":"))) {
      if (!moves_with_profile(entry, profile_folder)) continue;
      entry = fmt::format("{}/{}", kProfileFolderVariable, relative(entry).string());
    }
    value = boost::join(entries, ":");
  }
  return launch;
}

Launch read_launch(const JsonNode& node) {
  Launch launch;
  launch.folder = node.string_or_empty("folder");
  launch.python = node.string_or_empty("python");
  if (const auto device = node.find("device")) launch.device = device->string();
  launch.imports = node.strings("import");
  launch.entry = node.string_or_empty("entry");
  launch.hooks = node.string_or_empty("hooks");
  launch.plugin = node.string_or_empty("plugin");
  launch.command = node.strings("command");
  if (const auto env = node.find("env")) {
    for (const auto& [name, value] : env->members()) {
      if (name.empty() || name.find_first_of(std::string_view("=\0", 2)) != std::string::npos) {
        value.fail("this is not the name of an environment variable");
      }
      launch.env[name] = value.json().is_number() ? compact_json(value.json()) : value.string();
    }
  }
  launch.runner = read_runner(node, launch);
  return launch;
}

Json launch_to_json(const Launch& launch) {
  Json json = {{"runner", name_of(launch.runner)}, {"device", launch.device}};
  if (!launch.python.empty()) json["python"] = launch.python;
  if (!launch.imports.empty()) json["import"] = launch.imports;
  if (!launch.entry.empty()) json["entry"] = launch.entry;
  if (!launch.hooks.empty()) json["hooks"] = launch.hooks;
  if (!launch.plugin.empty()) json["plugin"] = launch.plugin;
  if (!launch.command.empty()) json["command"] = launch.command;
  if (!launch.env.empty()) json["env"] = launch.env;
  if (!launch.folder.empty()) json["folder"] = launch.folder;
  return json;
}

Profile read_profile(const JsonNode& node, const std::filesystem::path& folder) {
  node.check_schema();
  node.allow_keys({"schema",
                   "name",
                   "note",
                   "runner",
                   "python",
                   "device",
                   "import",
                   "entry",
                   "hooks",
                   "plugin",
                   "command",
                   "env",
                   "capabilities",
                   "expectations",
                   "require_native",
                   "sparse_gradient",
                   "accumulator",
                   "timeout",
                   "startup_timeout",
                   "shrink_attempts",
                   "cases",
                   "size",
                   "aborts_on_invalid"});
  Profile profile;
  profile.name = node.at("name").string();
  if (profile.name.empty()) node.at("name").fail("the name is empty");
  profile.launch = read_launch(node).resolved(folder);
  profile.portable_launch = without_absolute_paths(read_launch(node), folder);
  profile.digest = profile_digest(node.json());
  profile.runner_named = node.find("runner") || node.find("plugin");
  profile.capabilities = read_capabilities(node);
  profile.expectation_files = node.list(
      "expectations", [&](const JsonNode& file) { return beside(folder, file.string()); });
  if (const auto limit = node.find("timeout")) profile.timeout = read_seconds(*limit);
  if (const auto limit = node.find("startup_timeout")) {
    profile.startup_timeout = read_seconds(*limit);
  }
  if (const auto attempts = node.find("shrink_attempts")) {
    profile.shrink_attempts = attempts->count();
  }
  if (const auto cases = node.find("cases")) profile.cases = cases->count();
  if (const auto size = node.find("size")) profile.size = size->choice<Size>("size");
  return profile;
}

}  // namespace bagcheck
