#include <CLI/CLI.hpp>

#include "catalog/catalog.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/progress_display.hpp"
#include "runner/process_runner.hpp"
#include "support/errors.hpp"
#include "support/interrupt.hpp"
#include "timing/bench.hpp"

namespace bagcheck::cli {
namespace {

struct BenchFlags {
  BackendChoice backends;
  SelectionFlags cases;
  ReportOutputs outputs;
  std::string against;
  std::string against_python;
  double threshold = timing::BenchPlan().threshold;
};

Exit bench(BenchFlags& flags) {
  if (flags.backends.selectors.size() != 1)
    throw InputError(
        "bench times one backend: give --backend or --entry once, and any other build as "
        "--against");
  RunPlan cases = flags.cases.plan();
  const Installation installation = Installation::of_this_program();
  std::vector<Profile> profiles = load_profiles(flags.backends, installation);
  // The two builds may well have one name.
  if (flags.against_python.empty()) flags.against_python = flags.backends.python;
  if (!flags.against.empty())
    profiles.push_back(load_profile(flags.against, flags.against_python, installation));
  flags.outputs.check(inputs_of(profiles, case_files(flags.cases.named_folders)));

  timing::BenchPlan plan{profiles.front(),
                         std::nullopt,
                         flags.backends.options,
                         cases.selection,
                         cases.selection.only_name.empty() ? cases.own : listed_cases(cases),
                         flags.cases.named_folders,
                         flags.threshold};
  if (!flags.against.empty()) plan.old = profiles.back();
  if (plan.old && plan.old->name == plan.profile.name) plan.old->name += " (old)";
  if (!plan.selection.seconds) plan.selection.seconds = timing::kDefaultSeconds;
  catch_interrupts();
  return flags.outputs.deliver([&] {
    ProgressDisplay display;
    plan.on_progress = [&](const Progress& progress) { display.show(progress); };
    return run_bench(std::move(plan), process_runners(installation));
  }());
}

}  // namespace

Command add_bench(CLI::App& app) {
  CLI::App& command = add_subcommand(
      app, "bench", "Time a backend, and find its cliffs or its slowdowns against another build",
      {"bench --entry kernel.py", "bench --backend mine.json --named calls/ --html bench.html",
       "bench --backend mine.json --against main.json"});
  const auto flags = std::make_shared<BenchFlags>();
  add_backend_flags(command, flags->backends);
  add_selection_flags(command, flags->cases);
  for (const char* flag : {"--jobs", "--cases", "--size", "--shard"})
    command.remove_option(command.get_option(flag));
  command.get_option("--time")->description("Time limit, start included (default: 60)");
  CLI::Option* against =
      command
          .add_option("--against", flags->against, "The build to compare with, as for --backend")
          ->type_name("NAME|PROFILE.json");
  command.add_option("--against-python", flags->against_python, "Its interpreter, as for --python")
      ->type_name("PATH")
      ->needs(against);
  command.add_option("--threshold", flags->threshold, "The slowdown that fails (default: 1.25)")
      ->type_name("FACTOR")
      ->check(CLI::Range(1.01, 1000.0).description(""))
      ->needs(against);
  command.add_flag("--strict", flags->backends.options.strict,
                   "Ignore expectations, so that known bugs fail");
  flags->outputs.add_flags(command);
  return {&command, [flags] { return bench(*flags); }};
}

}  // namespace bagcheck::cli
