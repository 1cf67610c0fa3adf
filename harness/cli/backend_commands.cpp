#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <future>

#include "catalog/catalog.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "runner/dispatch.hpp"
#include "runner/process_runner.hpp"
#include "support/errors.hpp"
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

}  // namespace bagcheck::cli
