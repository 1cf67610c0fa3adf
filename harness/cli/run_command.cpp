#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "catalog/catalog.hpp"
#include "cli/allowed_features.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/progress_display.hpp"
#include "support/interrupt.hpp"

namespace bagcheck::cli {
namespace {

struct RunFlags {
  BackendChoice backends;
  SelectionFlags cases;
  ReportOutputs outputs;
  std::string baseline;
  LostCoverage lost_coverage = LostCoverage::Fails;
  bool fail_fast = false;
  bool list_features = false;
};

Exit list_features(RunFlags& flags) {
  const auto profiles = load_profiles(flags.backends, Installation::of_this_program());
  print(compact_json(allowed_features(flags.cases.plan(), profiles)));
  return Exit::Passed;
}

Report carry_out_run(RunFlags& flags) {
  RunPlan plan = flags.cases.plan();
  plan.coverage_rules = {flags.lost_coverage,
                         /*chosen_backends=*/!flags.backends.selectors.empty(),
                         /*chosen_selection=*/true};
  plan.fail_fast = flags.fail_fast;
  const std::optional<Report> baseline =
      flags.baseline.empty() ? std::nullopt : std::optional(load_report(flags.baseline));
  plan.baseline = baseline ? &*baseline : nullptr;
  const Installation installation = Installation::of_this_program();
  const std::vector<Profile> profiles = load_profiles(flags.backends, installation);
  Paths inputs = inputs_of(profiles, case_files(flags.cases.named_folders));
  inputs.emplace_back(flags.baseline);
  flags.outputs.check(inputs);

  catch_interrupts();
  ProgressDisplay display;
  plan.on_progress = [&](const Progress& progress) { display.show(progress); };
  Session session(flags.backends, profiles, installation);
  session.complete(plan.selection, flags.cases.size, kDefaultCases);
  return run_suite(session, plan);
}

}  // namespace

Command add_run(CLI::App& app) {
  CLI::App& command = add_subcommand(
      app, "run", "Test backends on generated and named cases, and report the findings",
      {"run --backend mine.json --report report.json",
       "run --only 'mode=max,dtype=float16' --time 60",
       "run --backend mine.json --baseline main.json", "run --shard 2/4 --report shard-2.json"});
  const auto flags = std::make_shared<RunFlags>();
  add_backend_flags(command, flags->backends);
  add_selection_flags(command, flags->cases);
  add_judging_flags(command, flags->backends, flags->fail_fast);
  command
      .add_option("--baseline", flags->baseline,
                  "Fail only on failures that are new since this report")
      ->type_name("REPORT");
  add_lost_coverage_flag(command, flags->lost_coverage);
  flags->outputs.add_flags(command);
  // Only the pytest plugin passes it.
  command.add_flag("--list-features", flags->list_features)->group("");
  return {&command, [flags] {
            return flags->list_features ? list_features(*flags)
                                        : flags->outputs.deliver(carry_out_run(*flags));
          }};
}

}  // namespace bagcheck::cli
