#include <fmt/format.h>
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/progress_display.hpp"
#include "query/condition_json.hpp"
#include "query/condition_text.hpp"
#include "report/side_by_side.hpp"
#include "run/support_probe.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"

namespace bagcheck::cli {
namespace {

namespace fs = std::filesystem;

/// A profile's defaults are lowered where a run would take longer.
constexpr double kSecondsOfARun = 120;

struct InitFlags {
  std::string name = "mine";
  std::string out;
  std::string device = "cpu";
  std::string python;
  std::string entry;
  std::vector<std::string> imports;
  /// Each is NAME=VALUE.
  std::vector<std::string> variables;
  double seconds = 300;
};

/// A profile's relative paths start at its own folder.
std::string as_seen_from(const fs::path& profile, const fs::path& path) {
  if (path.is_absolute()) return path.string();
  // Not canonical: following a virtual environment's link would leave the environment.
  const fs::path folder = fs::absolute(profile).lexically_normal().parent_path();
  return ("." / fs::absolute(path).lexically_normal().lexically_relative(folder)).string();
}

Json starter_profile(const InitFlags& flags) {
  Json profile = {{"name", flags.name}, {"runner", "python"}};
  if (!flags.python.empty()) {
    const bool is_path = flags.python.find('/') != std::string::npos;
    profile["python"] = is_path ? as_seen_from(flags.out, flags.python) : flags.python;
  }
  profile["device"] = flags.device;
  profile["import"] = flags.imports;
  if (!flags.entry.empty()) {
    const bool is_file = flags.entry.ends_with(".py");
    profile["entry"] = is_file ? as_seen_from(flags.out, flags.entry) : flags.entry;
  }
  for (const std::string& variable : flags.variables) {
    const std::size_t sign = variable.find('=');
    // The value may be a secret, so the error does not quote it.
    if (sign == 0 || sign == std::string::npos) throw InputError("--env: expected NAME=VALUE");
    profile["env"][variable.substr(0, sign)] = variable.substr(sign + 1);
  }
  profile["capabilities"] = {{"unsupported", Json::array()}};
  return profile;
}

SupportProbe try_backend(const InitFlags& flags) {
  catch_interrupts();
  ProgressDisplay display;
  display.show({.activity = "trying what the backend supports"});
  const BackendChoice choice{.selectors = {fs::absolute(flags.out).string()}};
  const Installation installation = Installation::of_this_program();
  Session session(choice, load_profiles(choice, installation), installation);
  if (!session.unusable.empty()) throw RunError(session.unusable.front().error);
  const auto deadline = session.limit_time({.seconds = flags.seconds});
  SupportProbe probe = probe_support(*session.backends.front());
  if (interrupted() || Clock::now() >= deadline) {
    print("The trial was cut short, so the backend may refuse more than is listed.\n");
  }
  return probe;
}

void add_defaults_for_speed(const SupportProbe& probe, Json& profile) {
  constexpr int kCasesPerShape = 8;
  double seconds = probe.seconds_for_new_shape;
  if (seconds * kDefaultCases <= kSecondsOfARun) return;
  if (probe.seconds_for_known_shape < seconds / 4) {
    profile["cases_per_shape"] = kCasesPerShape;
    seconds = probe.seconds_for_known_shape + seconds / kCasesPerShape;
  }
  const auto in_hundreds = static_cast<std::int64_t>(kSecondsOfARun / seconds / 100);
  profile["cases"] = std::clamp<std::int64_t>(100 * in_hundreds, 100, kDefaultCases);
  profile["size"] = name_of(Size::Small);
  profile["shrink_attempts"] = 100;
  print(fmt::format(
      "A case takes {:.2f} s, so \"cases\", \"size\" and \"shrink_attempts\" are lowered.\n",
      probe.seconds_for_new_shape));
}

void add_draft(const SupportProbe& probe, Json& profile) {
  print(fmt::format("Tried {}.\n", counted(probe.cases, "case")));
  if (!probe.only_error.empty()) {
    print("Every one raised, so nothing is drafted. The first error:\n" +
          quoted_lines(probe.only_error));
  }
  for (const Refusal& refusal : probe.refusals) {
    profile["capabilities"]["unsupported"].push_back(condition_to_json(refusal.when));
    print(
        fmt::format("unsupported: {}\n{}", filter_text(refusal.when), quoted_lines(refusal.error)));
  }
  if (!probe.refusals.empty()) print("Review these: an error that you did not intend is a bug.\n");
  if (probe.wrong > 0) {
    print(fmt::format("{} gave a wrong result. They stay in the run.\n",
                      counted(probe.wrong, "case")));
  }
  add_defaults_for_speed(probe, profile);
}

Exit write_profile(InitFlags flags) {
  if (flags.out.empty()) {
    flags.out = flags.name.ends_with(".json") ? flags.name : flags.name + ".json";
  }
  if (flags.name.ends_with(".json")) flags.name = fs::path(flags.name).stem().string();
  if (fs::exists(flags.out)) {
    throw InputError(fmt::format("{}: it exists already, and is left as it is", flags.out));
  }
  if (flags.entry.ends_with(".py") && !fs::is_regular_file(flags.entry)) {
    throw InputError(fmt::format("--entry: {}: no such file", flags.entry));
  }
  Json profile = starter_profile(flags);
  write_file(flags.out, pretty_json(profile));
  try {
    add_draft(try_backend(flags), profile);
    write_file(flags.out, pretty_json(profile));
  } catch (const RunError& error) {
    // The profile may be meant for another machine.
    print(fmt::format("No capabilities are drafted, as the backend is {}\n",
                      printable(error.what())));
  }
  print(fmt::format("Wrote {0}. Next: bagcheck run --backend {0}\n",
                    shell_word(printable(flags.out))));
  return Exit::Passed;
}

}  // namespace

Command add_init(CLI::App& app) {
  CLI::App& command =
      add_subcommand(app, "init", "Try a backend, and draft its profile from what it refuses",
                     {"init mine --device mine --import torch_mine --python venv/bin/python",
                      "init mine --entry my_kernels.py"});
  const auto flags = std::make_shared<InitFlags>();
  command.add_option("name", flags->name, "The backend's name; writes NAME.json (default: mine)");
  command.add_option("--out", flags->out, "Write this file instead of NAME.json")
      ->type_name("FILE");
  command.add_option("--device", flags->device, "A torch.device string (default: cpu)");
  command.add_option("--import", flags->imports, "A module that registers the device")
      ->type_name("MODULE")
      ->allow_extra_args(false);
  command
      .add_option("--entry", flags->entry,
                  "A module or .py file that defines embedding_bag, embedding or both")
      ->type_name("FILE");
  command
      .add_option("--env", flags->variables,
                  "Set a variable for the trial, and keep it in the profile")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command.add_option("--python", flags->python, "The interpreter that has the backend")
      ->type_name("PATH");
  command.add_option("--time", flags->seconds, "Time limit for trying the backend (default: 300)")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.001, 1e8));
  return {&command, [flags] { return write_profile(*flags); }};
}

}  // namespace bagcheck::cli
