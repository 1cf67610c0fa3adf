#include <fmt/format.h>
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "gate/baseline.hpp"
#include "gate/changes.hpp"
#include "gate/fallback_rules.hpp"
#include "gate/merge.hpp"
#include "query/condition_text.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace bagcheck::cli {
namespace {

void judge_against(const Report& baseline, Report& report, LostCoverage lost_coverage) {
  apply_baseline(baseline, report, {lost_coverage});
  // It may have had no case to judge only because all were lost.
  if (report.complete) report.error.clear();
  conclude(report);
}

struct DiffFlags {
  std::string before;
  std::string after;
  LostCoverage lost_coverage = LostCoverage::Fails;
};

Exit diff_reports(const DiffFlags& flags) {
  const Report old = load_report(flags.before);
  Report now = load_report(flags.after);
  for (BackendReport& backend : now.backends) {
    backend.notices.clear();
    const BackendReport* before = counterpart_in(old, backend.name, now.backends.size());
    if (before == nullptr) continue;
    std::erase_if(backend.stale, [&](const StaleExpectation& entry) {
      return std::ranges::count(before->stale, entry.reason, &StaleExpectation::reason) > 0;
    });
    for (const FallbackRule& rule : gained_kernels(before->execution, backend.execution)) {
      backend.notices.push_back(fmt::format("{} {} is now native {}", rule.op, name_of(rule.phase),
                                            condition_words(rule.when)));
    }
  }
  judge_against(old, now, flags.lost_coverage);
  return ReportOutputs().deliver(now, terminal_changes(now, {wants_color()}));
}

struct MergeFlags {
  std::vector<std::string> paths;
  std::string baseline;
  LostCoverage lost_coverage = LostCoverage::Fails;
  ReportOutputs outputs;
};

Exit merge_reports(const MergeFlags& flags) {
  std::vector<ReportFile> shards;
  shards.reserve(flags.paths.size());
  for (const std::string& path : flags.paths) shards.push_back({path, load_report(path)});
  Paths inputs(flags.paths.begin(), flags.paths.end());
  inputs.emplace_back(flags.baseline);
  flags.outputs.check(inputs);
  Report whole = merge_shards(std::move(shards));
  if (!flags.baseline.empty())
    judge_against(load_report(flags.baseline), whole, flags.lost_coverage);
  return flags.outputs.deliver(whole);
}

}  // namespace

Command add_diff(CLI::App& app) {
  CLI::App& command =
      add_subcommand(app, "diff", "Compare two reports; fail only on new failures or lost coverage",
                     {"diff main.json pr.json"});
  const auto flags = std::make_shared<DiffFlags>();
  command.add_option("OLD", flags->before, "The earlier report")->required();
  command.add_option("NEW", flags->after, "The later report")->required();
  add_lost_coverage_flag(command, flags->lost_coverage);
  return {&command, [flags] { return diff_reports(*flags); }};
}

Command add_merge(CLI::App& app) {
  CLI::App& command = add_subcommand(
      app, "merge", "Merge the reports of a sharded run",
      {"merge shard-*.json --report report.json", "merge shard-*.json --baseline main.json"});
  const auto flags = std::make_shared<MergeFlags>();
  command.add_option("REPORT", flags->paths, "One report for each shard")->required();
  command
      .add_option("--baseline", flags->baseline,
                  "Fail only on failures that are new since this report")
      ->type_name("REPORT");
  add_lost_coverage_flag(command, flags->lost_coverage);
  flags->outputs.add_flags(command);
  return {&command, [flags] { return merge_reports(*flags); }};
}

}  // namespace bagcheck::cli
