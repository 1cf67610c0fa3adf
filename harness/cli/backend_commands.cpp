#include <fmt/format.h>
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <future>

#include "catalog/catalog.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "runner/dispatch.hpp"
#include "runner/process_runner.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace bagcheck::cli {
namespace {

/// A runner for each profile and no references, all loading torch at the same time.
std::vector<std::future<std::unique_ptr<Runner>>> start_runners(
    const std::vector<Profile>& profiles) {
  std::vector<std::future<std::unique_ptr<Runner>>> runners;
  runners.reserve(profiles.size());
  for (const Profile& profile : profiles) {
    runners.push_back(std::async(std::launch::async, [&profile] {
      auto runner =
          process_runners(Installation::of_this_program())(profile.launch, profile.startup_timeout);
      runner->hello();
      return runner;
    }));
  }
  return runners;
}

Exit list_backends(BackendChoice choice) {
  const bool asked_for = !choice.selectors.empty();
  if (!asked_for) choice.selectors = builtin_backends();
  const std::vector<Profile> profiles = load_profiles(choice, Installation::of_this_program());
  auto runners = start_runners(profiles);
  Exit exit = Exit::Passed;
  for (std::size_t index = 0; index < profiles.size(); ++index) {
    const Profile& profile = profiles[index];
    const std::string name = shortened(profile.name, 60);
    try {
      Environment environment = runners[index].get()->hello().environment;
      print(fmt::format("{:<16} usable      torch {}, {} runner, device {}\n", name,
                        shortened(environment["torch"], 40), name_of(profile.launch.runner),
                        shortened(profile.launch.device, 40)));
    } catch (const RunError& error) {
      print(fmt::format("{:<16} not usable  {}\n", name, shortened(error.what(), 160)));
      if (!asked_for) continue;
      print_error(fmt::format("{}: {}", name, unusable_message(profile, error.what())));
      exit = Exit::NotCarriedOut;
    }
  }
  return exit;
}

Exit show_dispatch(const BackendChoice& choice) {
  const std::vector<Profile> profiles = load_profiles(choice, Installation::of_this_program());
  auto runners = start_runners(profiles);
  for (std::size_t index = 0; index < profiles.size(); ++index) {
    const std::string name = shortened(profiles[index].name, 60);
    try {
      const auto resolutions = resolve_operators(*runners[index].get());
      if (profiles.size() > 1) print(fmt::format("{}# {}\n", index > 0 ? "\n" : "", name));
      for (const auto& [op, resolution] : resolutions) {
        print(fmt::format("{:<44} {}\n", op, name_of(resolution)));
      }
    } catch (const RunError& error) {
      throw RunError(fmt::format("{}: {}", name, unusable_message(profiles[index], error.what())));
    }
  }
  return Exit::Passed;
}

struct InitFlags {
  std::string name = "mine";
  std::string out;
  std::string device = "cpu";
  std::string python;
  std::vector<std::string> imports;
};

Exit write_starter_profile(InitFlags flags) {
  namespace fs = std::filesystem;
  if (flags.out.empty()) {
    flags.out = flags.name.ends_with(".json") ? flags.name : flags.name + ".json";
  }
  if (flags.name.ends_with(".json")) flags.name = fs::path(flags.name).stem().string();
  if (fs::exists(flags.out)) {
    throw InputError(fmt::format("{}: it exists already, and is left as it is", flags.out));
  }
  Json profile = {{"name", flags.name}, {"runner", "python"}};
  if (!flags.python.empty()) {
    // Not canonical: following a virtual environment's link would leave the environment.
    const bool relative =
        flags.python.find('/') != std::string::npos && fs::path(flags.python).is_relative();
    const fs::path folder = fs::absolute(flags.out).lexically_normal().parent_path();
    profile["python"] =
        relative ? ("." / fs::absolute(flags.python).lexically_normal().lexically_relative(folder))
                       .string()
                 : flags.python;
  }
  profile["device"] = flags.device;
  profile["import"] = flags.imports;
  profile["capabilities"] = {{"unsupported", Json::array()}};
  write_file(flags.out, pretty_json(profile));
  print(fmt::format(
      "Wrote {0}. Check its \"device\" and \"import\", then: bagcheck run --backend {0}\n",
      shell_word(printable(flags.out))));
  return Exit::Passed;
}

}  // namespace

Command add_backends(CLI::App& app) {
  CLI::App& command =
      add_subcommand(app, "backends", "List the backends, and why any of them cannot start",
                     {"backends", "backends --python venv/bin/python"});
  const auto choice = std::make_shared<BackendChoice>();
  add_backend_flags(command, *choice);
  return {&command, [choice] { return list_backends(*choice); }};
}

Command add_dispatch(CLI::App& app) {
  CLI::App& command =
      add_subcommand(app, "dispatch", "Show which kernel each embedding operator resolves to",
                     {"dispatch --backend lazy"});
  const auto choice = std::make_shared<BackendChoice>();
  add_backend_flags(command, *choice);
  return {&command, [choice] { return show_dispatch(*choice); }};
}

Command add_init(CLI::App& app) {
  CLI::App& command =
      add_subcommand(app, "init", "Write a starter profile",
                     {"init mine --device mine --import torch_mine --python venv/bin/python"});
  const auto flags = std::make_shared<InitFlags>();
  command.add_option("name", flags->name, "The backend's name; writes NAME.json (default: mine)");
  command.add_option("--out", flags->out, "Write this file instead of NAME.json")
      ->type_name("FILE");
  command.add_option("--device", flags->device, "A torch.device string (default: cpu)");
  command.add_option("--import", flags->imports, "A module that registers the device")
      ->type_name("MODULE")
      ->allow_extra_args(false);
  command.add_option("--python", flags->python, "The interpreter that has the backend")
      ->type_name("PATH");
  return {&command, [flags] { return write_starter_profile(*flags); }};
}

}  // namespace bagcheck::cli
