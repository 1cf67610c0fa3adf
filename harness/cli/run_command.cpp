#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "catalog/catalog.hpp"
#include "cli/allowed_features.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/progress_display.hpp"
#include "query/condition_text.hpp"
#include "run/support_probe.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"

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

/// A kernel file has no profile to say what it lacks, so each such call was a finding.
std::string offered_profile(Backend& backend, const Report& report) {
  const std::filesystem::path entry = backend.profile.selector.at(1);
  const auto own = std::ranges::find(report.backends, backend.profile.name, &BackendReport::name);
  const auto raises = [](const Finding& each) {
    return blocks(each) && each.symptom.kind == Kind::UnexpectedError;
  };
  if (!is_entry_file(entry.string()) || !report.error.empty() ||
      std::ranges::none_of(own->findings, raises))
    return "";
  Json unsupported = Json::array();
  for (const Refusal& refusal : probe_support(backend).refusals)
    unsupported.push_back(filter_text(refusal.when));
  if (unsupported.empty()) return "";
  const Json profile = {{"name", backend.profile.name},
                        {"entry", entry.filename().string()},
                        {"capabilities", {{"unsupported", unsupported}}}};
  const std::string file = std::filesystem::path(entry).replace_extension(".json");
  return fmt::format(
      "\nTo skip what always raises, save this as {0} and run with --backend {0}:\n{1}\n",
      shell_word(printable(file)), compact_json(profile));
}

Exit run(RunFlags& flags) {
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
  std::string offers;
  const Report report = [&] {
    ProgressDisplay display;
    plan.on_progress = [&](const Progress& progress) { display.show(progress); };
    Session session(flags.backends, profiles, installation);
    session.complete(plan.selection, flags.cases.size, kDefaultCases);
    Report result = run_suite(session, plan);
    for (const auto& backend : session.backends) offers += offered_profile(*backend, result);
    return result;
  }();
  return flags.outputs.deliver(report, terminal_summary(report, flags.outputs.style()) + offers);
}

}  // namespace

Command add_run(CLI::App& app) {
  CLI::App& command = add_subcommand(
      app, "run", "Test backends on generated and named cases, and report the findings",
      {"run --entry kernel.py", "run --backend mine.json --report report.json",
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
  return {&command, [flags] { return flags->list_features ? list_features(*flags) : run(*flags); }};
}

}  // namespace bagcheck::cli
