#include "catalog/catalog.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string.hpp>
#include <nlohmann/json.hpp>

#include <set>

#include "core/tensor_file.hpp"
#include "ops/registry.hpp"
#include "support/errors.hpp"
#include "support/limits.hpp"
#include "support/resources.hpp"

namespace bagcheck {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kProfileFolder = "runners/profiles/";

template <typename Read>
auto read_resource(std::string_view path, Read read) {
  const Json json = parse_json(resource(path).value(), path);
  return read(JsonNode(json, path));
}

template <typename Read>
auto read_user_file(const fs::path& path, Read read) {
  const Json json = read_json(path, limits::kHandWrittenFileBytes);
  return read(JsonNode(json, path.string()));
}

void require_known_tensor(const Expectation& expectation) {
  std::vector<std::string_view> names;
  const auto add = [&](std::string_view name) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  };
  for (const OperatorSpec* op : operators()) {
    for (const Output& output : op->signature.outputs) add(output.name);
    for (const Signature& other : op->signature.other_calls) {
      for (const Output& output : other.outputs) {
        if (output.gradient_of.empty()) add(output.name);
      }
    }
    for (const Parameter& parameter : op->signature.parameters) {
      if (parameter.is_tensor()) add(parameter.name);
    }
  }
  for (const std::string& tensor : expectation.tensors) {
    if (std::ranges::count(names, tensor) > 0) continue;
    throw InputError(
        fmt::format("{}: {}", expectation.place, unknown_name("tensor", tensor, names)));
  }
}

std::vector<Expectation> checked_expectations(const JsonNode& file) {
  std::vector<Expectation> expectations = read_expectations(file);
  for (const Expectation& expectation : expectations) {
    require_known_tensor(expectation);
    if (expectation.has_usable_witness() &&
        !expectation.when.matches(features_of(*expectation.witness))) {
      throw InputError(fmt::format(R"({}: the witness does not meet the condition in "when")",
                                   expectation.place));
    }
  }
  return expectations;
}

std::vector<Expectation> shipped_expectations(std::string_view path) {
  std::vector<Expectation> expectations = read_resource(path, checked_expectations);
  for (Expectation& expectation : expectations) expectation.shipped = true;
  return expectations;
}

template <typename Load>
void add_expectations(Profile& profile, Load load) {
  for (const std::string& file : profile.expectation_files) {
    std::ranges::move(load(file), std::back_inserter(profile.expectations));
  }
}

std::string builtin_path(const std::string& selector) {
  return fmt::format("{}{}.json", kProfileFolder, selector);
}

/// What stands in for the profile of a file of kernels.
Profile profile_of_entry(const fs::path& file) {
  if (!fs::is_regular_file(file))
    throw InputError(fmt::format("--entry: {}: no such file", file.string()));
  const Json json = {{"name", file.stem().string()}, {"entry", "./" + file.filename().string()}};
  Profile profile = read_profile(JsonNode(json, file.string()), fs::absolute(file).parent_path());
  profile.launch.profile_file = fs::absolute(file).lexically_normal();
  return profile;
}

Profile find_profile(const std::string& selector) {
  if (is_entry_file(selector)) return profile_of_entry(selector);
  const std::string builtin = builtin_path(selector);
  if (resource(builtin)) {
    Profile profile = read_resource(
        builtin, [](const JsonNode& node) { return read_profile(node, kProfileFolder); });
    profile.launch.folder.clear();
    add_expectations(profile, shipped_expectations);
    return profile;
  }
  if (selector.find_first_of("/.") == std::string::npos && !fs::is_regular_file(selector)) {
    std::vector<std::string> names = builtin_backends();
    if (fs::is_regular_file(selector + ".json")) names = {selector + ".json"};
    throw InputError("--backend: " +
                     unknown_name("backend", selector,
                                  std::vector<std::string_view>(names.begin(), names.end())));
  }
  Profile profile = read_user_file(selector, [&](const JsonNode& node) {
    return read_profile(node, fs::absolute(selector).parent_path());
  });
  profile.launch.profile_file = fs::absolute(selector).lexically_normal();
  add_expectations(profile, load_expectations);
  return profile;
}

void use_installed_libraries(Launch& launch, const Installation& installation) {
  const fs::path shipped = installation.libexec / fs::path(launch.plugin).filename();
  if (!launch.plugin.empty() && !fs::exists(launch.plugin) && fs::is_regular_file(shipped)) {
    launch.plugin = shipped.string();
  }
  if (launch.memory_guards) launch.guard_library = installation.guard_library();
}

std::set<fs::path> json_files_below(const fs::path& folder) try {
  std::set<fs::path> files;
  std::set<fs::path> visited = {fs::canonical(folder)};
  for (fs::recursive_directory_iterator entry(folder,
                                              fs::directory_options::follow_directory_symlink);
       entry != fs::end(entry); ++entry) {
    if (entry->is_directory()) {
      // A link may lead back up.
      if (!visited.insert(fs::canonical(*entry)).second) entry.disable_recursion_pending();
    } else if (boost::iequals(entry->path().extension().string(), ".json")) {
      if (!is_checkpoint_index(entry->path())) files.insert(*entry);
    } else if (!entry->exists()) {
      throw InputError(fmt::format("{}: the link leads nowhere", entry->path().string()));
    }
  }
  return files;
} catch (const fs::filesystem_error& error) {
  throw InputError(fmt::format("{}: {}", (error.path1().empty() ? folder : error.path1()).string(),
                               error.code().message()));
}

Case with_default_name(Case test_case, const fs::path& path) {
  if (test_case.name.empty()) test_case.name = path.stem().string();
  return test_case;
}

}  // namespace

std::vector<std::string> builtin_backends() {
  std::vector<std::string> names;
  for (const Resource& each : resources()) {
    if (each.path.starts_with(kProfileFolder)) names.push_back(fs::path(each.path).stem().string());
  }
  return names;
}

Profile load_profile(const std::string& selector, const std::string& python,
                     const Installation& installation) {
  Profile profile = find_profile(selector);
  Launch& launch = profile.launch;
  profile.selector = {is_entry_file(selector) ? "--entry" : "--backend", selector};
  if (!profile.runner_named && (!python.empty() || !installation.has_native_runner())) {
    launch.runner = RunnerKind::Python;
  }
  if (launch.runner == RunnerKind::Python && launch.python.empty() && !python.empty()) {
    launch.python = python;
    profile.selector.insert(profile.selector.end(), {"--python", python});
  }
  use_installed_libraries(launch, installation);
  profile.portable_launch.runner = launch.runner;
  if (profile.portable_launch.python.empty())
    profile.portable_launch.python = fs::path(launch.python).filename();
  return profile;
}

std::vector<fs::path> files_of(const Profile& profile) {
  const Launch& launch = profile.launch;
  if (resource(builtin_path(profile.selector.at(1)))) return {};
  std::vector<fs::path> files = {profile.selector.at(1), launch.plugin, launch.python};
  files.insert(files.end(), profile.expectation_files.begin(), profile.expectation_files.end());
  if (!launch.command.empty()) files.emplace_back(launch.command.front());
  std::vector<std::string> modules = launch.imports;
  modules.insert(modules.end(), {launch.entry, launch.hooks});
  for (const std::string& module : modules) {
    files.push_back(module.ends_with(".py")
                        ? fs::path(module)
                        : fs::path(launch.folder) /
                              (boost::replace_all_copy(module, ".", "/") + ".py"));
  }
  return files;
}

bool profile_exists(const std::string& selector) {
  std::error_code unreachable;
  return resource(builtin_path(selector)) || fs::is_regular_file(selector, unreachable);
}

void relocate(BackendReport& backend, const fs::path& report_path,
              const Installation& installation) {
  std::vector<std::string>& selector = backend.selector;
  if (selector.size() < 2) selector = {"--backend", backend.name};
  const fs::path given = selector[1];
  for (const fs::path& beside : {given, given.filename()}) {
    const std::string path = report_path.parent_path() / beside;
    if (!profile_exists(selector[1]) && profile_exists(path)) selector[1] = path;
  }
  std::error_code unreachable;
  if (selector.size() > 3 && selector[3].find('/') != std::string::npos &&
      !fs::exists(selector[3], unreachable)) {
    selector.resize(2);
  }
  const bool builtin = resource(builtin_path(selector[1])).has_value();
  const fs::path neighbour = profile_exists(selector[1]) ? fs::path(selector[1]) : report_path;
  backend.launch = backend.portable_launch.resolved(
      builtin ? fs::path() : fs::absolute(neighbour).parent_path());
  if (selector.size() > 3) backend.launch.python = selector[3];
  if (builtin) {
    backend.launch.env = find_profile(selector[1]).launch.env;
  } else {
    backend.launch.profile_file = fs::absolute(selector[1]).lexically_normal();
  }
  use_installed_libraries(backend.launch, installation);
}

const std::vector<Expectation>& cpu_deviations() {
  static const std::vector<Expectation> expectations =
      shipped_expectations("golden/expectations/cpu.json");
  return expectations;
}

std::vector<Expectation> load_expectations(const fs::path& path) {
  return read_user_file(path, checked_expectations);
}

std::vector<Case> shipped_cases() {
  std::vector<Case> cases;
  for (const Resource& each : resources()) {
    if (!each.path.starts_with("cases/")) continue;
    cases.push_back(with_default_name(read_resource(each.path, read_case), each.path));
  }
  return cases;
}

std::vector<fs::path> case_files(const std::vector<fs::path>& folders) {
  std::vector<fs::path> files;
  std::set<fs::path> listed;
  for (const fs::path& folder : folders) {
    if (!fs::is_directory(folder)) {
      throw InputError(fmt::format("{}: no such folder", folder.string()));
    }
    const std::set<fs::path> found = json_files_below(folder);
    if (found.empty())
      throw InputError(fmt::format("{}: the folder has no .json file", folder.string()));
    std::ranges::copy_if(found, std::back_inserter(files), [&](const fs::path& file) {
      return listed.insert(fs::weakly_canonical(file)).second;
    });
  }
  return files;
}

std::vector<Case> load_cases(const std::vector<fs::path>& files) {
  std::vector<Case> cases;
  cases.reserve(files.size());
  for (const fs::path& file : files)
    cases.push_back(with_default_name(read_user_file(file, read_case), file));
  return cases;
}

}  // namespace bagcheck
