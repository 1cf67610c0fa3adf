#include <fmt/format.h>
#include <CLI/CLI.hpp>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include <atomic>
#include <future>
#include <set>

#include "catalog/catalog.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "runner/dispatch.hpp"
#include "runner/process_runner.hpp"
#include "support/child_process.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace bagcheck::cli {
namespace {

std::unique_ptr<Runner> started(const Profile& profile) {
  auto runner =
      process_runners(Installation::of_this_program())(profile.launch, profile.startup_timeout);
  runner->hello();
  return runner;
}

std::string package_of(const std::string& module) { return module.substr(0, module.find('.')); }

/// Of those that the profiles import. It imports none of them.
std::set<std::string> absent_packages(const std::vector<Profile>& profiles,
                                      const std::string& python) {
  std::vector<std::string> argv = {
      python.empty() ? Installation::of_this_program().python : python, "-c",
      "import importlib.util, sys; "
      "print(*(name for name in sys.argv[1:] if not importlib.util.find_spec(name)), end='')"};
  for (const Profile& profile : profiles) {
    std::ranges::transform(profile.launch.imports, std::back_inserter(argv), package_of);
  }
  std::set<std::string> absent;
  return boost::split(absent, output_of(argv), boost::is_any_of(" "));
}

/// Starts each profile that may be usable, a few at a time.
class Survey {
 public:
  /// Where the profiles are the built-in ones, it first finds out what this machine lacks.
  Survey(const std::vector<Profile>& profiles, const BackendChoice& choice, bool built_in) {
    if (built_in) absent_ = absent_packages(profiles, choice.python);
    for (const Profile& profile : profiles) {
      hellos_[profile.name] =
          std::async(std::launch::deferred, [=, this] {
            return started(built_in ? worth_starting(profile) : profile)->hello();
          }).share();
    }
    for (int thread = 0; thread < kAtATime; ++thread) {
      threads_.push_back(std::async(std::launch::async, [&] {
        for (std::size_t index = 0; (index = next_++) < profiles.size();)
          hellos_.at(profiles[index].name).wait();
      }));
    }
  }

  /// Throws RunError if the profile is not usable.
  const Hello& hello_of(const std::string& name) const { return hellos_.at(name).get(); }

 private:
  /// The main thread starts one more.
  static constexpr int kAtATime = 2;

  Profile worth_starting(Profile profile) const {
    Launch& launch = profile.launch;
    for (const std::string& module : launch.imports) {
      if (absent_.contains(package_of(module))) {
        throw RunError(fmt::format("the package {} is not installed", package_of(module)));
      }
    }
    if (launch.device == "cuda" || launch.device == "mps" || launch.device == "xpu") {
      const Hello& torch = hello_of(launch.runner == RunnerKind::Native ? "cpu" : "python");
      if (std::ranges::count(torch.accelerators, launch.device) == 0) {
        throw RunError(fmt::format("torch finds no {} device", launch.device));
      }
    }
    // Torch's own modules are listed only so that each new worker has them already.
    std::erase_if(launch.imports,
                  [](const std::string& module) { return package_of(module) == "torch"; });
    return profile;
  }

  std::set<std::string> absent_;
  std::map<std::string, std::shared_future<Hello>> hellos_;
  std::atomic<std::size_t> next_ = 0;
  std::vector<std::future<void>> threads_;
};

Exit list_backends(BackendChoice choice) {
  const bool asked_for = !choice.selectors.empty();
  if (!asked_for) choice.selectors = builtin_backends();
  const std::vector<Profile> profiles = load_profiles(choice, Installation::of_this_program());
  const Survey survey(profiles, choice, !asked_for);
  Exit exit = Exit::Passed;
  for (const Profile& profile : profiles) {
    const std::string name = shortened(profile.name, 60);
    try {
      Environment environment = survey.hello_of(profile.name).environment;
      print(fmt::format("{:<20} usable      torch {}, {} runner, device {}\n", name,
                        shortened(environment["torch"], 40), name_of(profile.launch.runner),
                        shortened(profile.launch.device, 40)));
    } catch (const RunError& error) {
      print(fmt::format("{:<20} not usable  {}\n", name, shortened(error.what(), 160)));
      if (!asked_for) continue;
      print_error(fmt::format("{}: {}", name, unusable_message(profile, error.what())));
      exit = Exit::NotCarriedOut;
    }
  }
  return exit;
}

Exit show_dispatch(const BackendChoice& choice) {
  const std::vector<Profile> profiles = load_profiles(choice, Installation::of_this_program());
  for (std::size_t index = 0; index < profiles.size(); ++index) {
    const std::string name = shortened(profiles[index].name, 60);
    try {
      const auto resolutions = resolve_operators(*started(profiles[index]));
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
