#include "profile/profile.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string.hpp>

#include <algorithm>

#include "profile/json_notations.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

/// In "env" and "command", where a relative path would be taken from the working directory.
constexpr std::string_view kProfileFolderVariable = "${PROFILE_DIR}";

std::string resolve_path(const std::filesystem::path& folder, const std::string& path) {
  return path.empty() ? path : (folder / path).lexically_normal().string();
}

/// A bare name is looked up on PATH, as a shell would.
std::string resolve_program(const std::filesystem::path& folder, const std::string& program) {
  return program.find('/') == std::string::npos ? program : resolve_path(folder, program);
}

std::string resolve_module(const std::filesystem::path& folder, const std::string& module) {
  return module.ends_with(".py") ? resolve_path(folder, module) : module;
}

double read_seconds(const JsonNode& node) {
  if (!(node.number() > 0 && node.number() <= 1e6)) node.fail("expected seconds, above 0");
  return node.number();
}

std::map<std::string, std::string> read_env(const JsonNode& node) {
  // The usual error would quote the value.
  if (!node.json().is_object()) node.fail("expected an object of names and values");
  std::map<std::string, std::string> env;
  for (const auto& [name, value] : node.members()) {
    if (name.empty() || name.find_first_of(std::string_view("=\0", 2)) != std::string::npos) {
      value.fail("this is not the name of an environment variable");
    }
    env[name] = value.json().is_number() ? compact_json(value.json()) : value.string();
  }
  return env;
}

Json env_without_values(const std::map<std::string, std::string>& env) {
  Json names;
  for (const auto& [name, value] : env) names[name] = kValueInProfile;
  return names;
}

/// These may stand in the profile itself or in its "capabilities".
void requirement_fields(JsonFields& json, Capabilities& capabilities) {
  json.optional("claims", capabilities.claims);
  json.optional("require_native", capabilities.require_native);
  json.optional("sparse_gradient", capabilities.sparse_gradient);
  json.optional("accumulator", capabilities.accumulator);
  json.optional("aborts_on_invalid", capabilities.aborts_on_invalid);
}

void check_capabilities(const JsonNode& profile, const Capabilities& capabilities) {
  const auto node = profile.find("capabilities");
  if (!node) return;
  for (const auto* key : {"sparse_gradient", "accumulator", "aborts_on_invalid", "claims"}) {
    if (node->find(key) && profile.find(key)) node->at(key).fail("the profile sets this already");
  }
  if (node->find("dtypes") && capabilities.dtypes.empty()) {
    node->at("dtypes").fail("expected at least one dtype");
  }
}

std::string profile_digest(const Json& profile) {
  // This kind of JSON value sorts its keys.
  nlohmann::json sorted = profile;
  for (const char* key : {"note", "$schema", "schema"}) sorted.erase(key);
  return digest_text(digest_of(sorted.dump()));
}

RunnerKind choose_runner(const JsonNode& node, const Launch& launch) {
  const bool needs_python = !launch.python.empty() || !launch.imports.empty() ||
                            !launch.entry.empty() || !launch.hooks.empty();
  const std::string type = launch.device.substr(0, launch.device.find(':'));
  const bool in_libtorch = type == "cpu" || type == "lazy" || type == "cuda";
  RunnerKind runner = !launch.plugin.empty() || (in_libtorch && !needs_python) ? RunnerKind::Native
                                                                               : RunnerKind::Python;
  if (node.find("runner")) runner = launch.runner;
  if (runner == RunnerKind::Native && needs_python) {
    node.fail(R"("python", "import", "entry" and "hooks" need the Python runner)");
  }
  if (runner == RunnerKind::Python && !launch.plugin.empty()) {
    node.at("plugin").fail("a plugin needs the native runner");
  }
  return runner;
}

/// Those that profiles and reports have in common.
void launch_fields(JsonFields& json, Launch& launch) {
  json.always_written("runner", launch.runner);
  json.always_written("device", launch.device);
  json.optional("python", launch.python);
  json.optional("import", launch.imports);
  json.optional("entry", launch.entry);
  json.optional("hooks", launch.hooks);
  json.optional("plugin", launch.plugin);
  json.optional("command", launch.command);
  json.optional("env", launch.env, {read_env, env_without_values});
  json.optional("compiler", launch.compiler);
  json.written_if(!launch.memory_guards, "memory_guards", launch.memory_guards);
  json.on_read([&](const JsonNode& node) { launch.runner = choose_runner(node, launch); });
}

bool leaves_out(const std::vector<DType>& listed, DType dtype) {
  return std::ranges::count(listed, dtype) == 0 &&
         std::ranges::count(listed, is_floating(dtype), is_floating) > 0;
}

}  // namespace

bool Capabilities::supports(const Case& test_case, const Features& features) const {
  for (std::size_t slot = 0; slot < test_case.arguments.size() && !dtypes.empty(); ++slot) {
    const Tensor* tensor = test_case.tensor(slot);
    if (tensor != nullptr && leaves_out(dtypes, tensor->dtype())) return false;
  }
  return !any_matches(unsupported, features);
}

std::vector<Condition> Capabilities::exclusions() const {
  std::vector<Condition> all = unsupported;
  for (const FeatureSpec& spec : feature_specs()) {
    if (spec.values.data() != names_of<DType>().data()) continue;
    Term left_out{spec};
    for (std::size_t value = 0; value < spec.values.size(); ++value) {
      if (leaves_out(dtypes, static_cast<DType>(value)))
        left_out.allowed |= Term::equal(spec, value).allowed;
    }
    if (left_out.allowed != 0) all.push_back({left_out});
  }
  return all;
}

std::int64_t read_cases_per_shape(const JsonNode& node) { return node.integer(1, 1000); }

Launch Launch::resolved(const std::filesystem::path& profile_folder) const {
  Launch launch = *this;
  // Reports of 0.1.0 hold absolute paths.
  if (!std::filesystem::path(folder).is_absolute()) launch.folder = profile_folder.string();
  launch.python = resolve_program(profile_folder, python);
  for (std::string& word : launch.command)
    boost::replace_all(word, kProfileFolderVariable, profile_folder.string());
  if (!command.empty()) launch.command[0] = resolve_program(profile_folder, launch.command[0]);
  for (std::string& module : launch.imports) module = resolve_module(profile_folder, module);
  launch.entry = resolve_module(profile_folder, entry);
  launch.hooks = resolve_module(profile_folder, hooks);
  launch.plugin = resolve_path(profile_folder, plugin);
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
  return launch;
}

void json_fields(JsonFields& json, Launch& launch) {
  json.allow_any_key();
  launch_fields(json, launch);
  json.optional("folder", launch.folder);
}

Json launch_to_json(const Launch& launch) { return json_of(launch); }

void json_fields(JsonFields& json, Profile& profile) {
  json.allow({"schema", "note"});
  json.required("name", profile.name);
  launch_fields(json, profile.launch);
  requirement_fields(json, profile.capabilities);
  json.object_if(true, "capabilities", [&](JsonFields& capabilities) {
    capabilities.optional("dtypes", profile.capabilities.dtypes, {.noun = "dtype"});
    capabilities.optional("unsupported", profile.capabilities.unsupported);
    requirement_fields(capabilities, profile.capabilities);
  });
  json.optional("expectations", profile.expectation_files);
  json.optional("timeout", profile.timeout, {.read = read_seconds});
  json.optional("startup_timeout", profile.startup_timeout, {.read = read_seconds});
  json.optional("shrink_attempts", profile.shrink_attempts);
  json.optional("cases", profile.cases);
  json.optional("size", profile.size);
  json.optional("cases_per_shape", profile.cases_per_shape, {.read = read_cases_per_shape});
}

Profile read_profile(const JsonNode& node, const std::filesystem::path& folder) {
  node.check_schema();
  auto profile = read_as<Profile>(node);
  if (profile.name.empty()) node.at("name").fail("the name is empty");
  check_capabilities(node, profile.capabilities);
  profile.portable_launch = without_absolute_paths(profile.launch, folder);
  profile.launch = profile.launch.resolved(folder);
  profile.digest = profile_digest(node.json());
  profile.runner_named = node.find("runner") || node.find("plugin");
  for (std::string& file : profile.expectation_files) file = resolve_path(folder, file);
  return profile;
}

}  // namespace bagcheck
