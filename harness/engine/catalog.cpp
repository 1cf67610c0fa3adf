#include "engine/catalog.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <set>

#include "engine/resources.hpp"
#include "model/errors.hpp"
#include "model/limits.hpp"
#include "ops/registry.hpp"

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

void require_known_tensor(const Expectation& entry) {
  std::vector<std::string_view> names = {"output"};
  for (const Operator* op : operators()) {
    for (const Parameter& parameter : op->signature().parameters) {
      if (parameter.type <= ParameterType::Upstream &&
          std::ranges::count(names, parameter.name) == 0) {
        names.push_back(parameter.name);
      }
    }
  }
  if (!entry.tensor.empty() && std::ranges::count(names, entry.tensor) == 0) {
    throw InputError(
        fmt::format("{}: {}", entry.place, unknown_name("tensor", entry.tensor, names)));
  }
}

std::vector<Expectation> checked_expectations(const JsonNode& file) {
  std::vector<Expectation> entries = read_expectations(file, read_case);
  for (const Expectation& entry : entries) {
    require_known_tensor(entry);
    if (entry.witness &&
        !entry.when.matches(operator_of(*entry.witness).features(*entry.witness))) {
      throw InputError(
          fmt::format(R"({}: the witness does not meet the condition in "when")", entry.place));
    }
  }
  return entries;
}

std::vector<Expectation> shipped_expectations(std::string_view path) {
  std::vector<Expectation> entries = read_resource(path, checked_expectations);
  for (Expectation& entry : entries) entry.shipped = true;
  return entries;
}

template <typename Load>
void add_expectations(Profile& profile, Load load) {
  for (const std::string& file : profile.expectation_files) {
    std::ranges::move(load(file), std::back_inserter(profile.expectations));
  }
}

Profile find_profile(const std::string& selector) {
  const std::string builtin = fmt::format("{}{}.json", kProfileFolder, selector);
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
  add_expectations(profile, load_expectations);
  return profile;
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
  profile.selector = {"--backend", selector};
  if (!profile.runner_named && (!python.empty() || !installation.has_native_runner())) {
    launch.runner = RunnerKind::Python;
  }
  if (launch.runner == RunnerKind::Python && launch.python.empty() && !python.empty()) {
    launch.python = python;
    profile.selector.insert(profile.selector.end(), {"--python", python});
  }
  const fs::path shipped_plugin = installation.libexec / fs::path(launch.plugin).filename();
  if (!launch.plugin.empty() && !fs::exists(launch.plugin) && fs::is_regular_file(shipped_plugin)) {
    launch.plugin = shipped_plugin.string();
  }
  return profile;
}

const std::vector<Expectation>& cpu_deviations() {
  static const std::vector<Expectation> entries =
      shipped_expectations("golden/expectations/cpu.json");
  return entries;
}

std::vector<Expectation> load_expectations(const fs::path& path) {
  return read_user_file(path, checked_expectations);
}

Case load_case(const fs::path& path) { return read_user_file(path, read_case); }

std::vector<Case> named_cases(const std::vector<fs::path>& folders) {
  std::vector<Case> cases;
  for (const Resource& each : resources()) {
    if (!each.path.starts_with("cases/")) continue;
    cases.push_back(with_default_name(read_resource(each.path, read_case), each.path));
  }
  for (const fs::path& folder : folders) {
    if (!fs::is_directory(folder)) {
      throw InputError(fmt::format("{}: no such folder", folder.string()));
    }
    std::set<fs::path> files;
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
      if (entry.path().extension() == ".json") files.insert(entry.path());
    }
    for (const fs::path& file : files) cases.push_back(with_default_name(load_case(file), file));
  }
  return cases;
}

}  // namespace bagcheck
