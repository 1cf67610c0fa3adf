#include <fmt/format.h>
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/tensor_json.hpp"
#include "gate/baseline.hpp"
#include "gate/changes.hpp"
#include "gate/draft.hpp"
#include "gate/fallback_rules.hpp"
#include "gate/merge.hpp"
#include "ops/registry.hpp"
#include "query/condition_text.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/limits.hpp"
#include "support/platform.hpp"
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

struct ExpectFlags {
  std::string report;
  std::string backend;
  std::string out;
};

const BackendReport& backend_to_draft_for(const Report& report, const ExpectFlags& flags) {
  std::vector<const BackendReport*> candidates;
  std::vector<std::string_view> names;
  for (const BackendReport& backend : report.backends) {
    names.push_back(backend.name);
    const bool wanted = flags.backend.empty()
                            ? std::ranges::any_of(backend.findings, needs_draft)
                            : backend.name == flags.backend ||
                                  std::ranges::count(backend.selector, flags.backend) > 0;
    if (wanted) candidates.push_back(&backend);
  }
  if (candidates.size() > 1) {
    throw InputError(
        fmt::format("{}: several backends have findings; pick one with --backend", flags.report));
  }
  if (candidates.empty() && (!flags.backend.empty() || names.empty())) {
    throw InputError(
        fmt::format("{}: {}", flags.report, unknown_name("backend", flags.backend, names)));
  }
  return candidates.empty() ? report.backends.front() : *candidates.front();
}

Exit draft(const ExpectFlags& flags) {
  const Report report = load_report(flags.report);
  if (!flags.out.empty()) check_outputs({{"--out", flags.out}}, {flags.report});
  const BackendReport& backend = backend_to_draft_for(report, flags);
  const std::vector<Expectation> drafts = draft_expectations(report, backend);
  if (flags.out.empty()) {
    print(pretty_json(expectations_to_json(drafts)));
    return Exit::Passed;
  }
  std::vector<Expectation> entries;
  if (std::filesystem::is_regular_file(flags.out) && !platform::descriptor_behind(flags.out)) {
    const std::string text = read_file(flags.out, limits::kHandWrittenFileBytes);
    const Json json = parse_json(text, flags.out);
    if (has_comments(text)) {
      throw InputError(fmt::format(
          "{}: rewriting it would lose its comments; leave out --out and paste the drafts in",
          flags.out));
    }
    entries = read_expectations(JsonNode(json, flags.out));
  }
  const std::size_t kept = entries.size();
  for (const Expectation& entry : drafts) {
    if (std::ranges::count(entries, entry.id(), &Expectation::id) == 0) entries.push_back(entry);
  }
  const std::string content =
      pretty_json(with_relative_tensor_paths(expectations_to_json(entries), flags.out));
  if (content.size() > limits::kHandWrittenFileBytes) {
    throw InputError(fmt::format(
        "{}: it would be larger than the limit of {} MiB; draft from a run with fewer cases",
        flags.out, limits::kHandWrittenFileBytes >> 20));
  }
  write_file(flags.out, content);
  print(fmt::format("Added {} to {}. Name it as \"expectations\" in the profile.\n",
                    counted(static_cast<std::int64_t>(entries.size() - kept), "expectation"),
                    printable(flags.out)));
  return Exit::Passed;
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

Command add_expect(CLI::App& app) {
  CLI::App& command =
      add_subcommand(app, "expect", "Draft expectations (xfails) from a report's findings",
                     {"expect report.json --out mine.expectations.json"});
  const auto flags = std::make_shared<ExpectFlags>();
  command.add_option("REPORT", flags->report, "A JSON report")->required();
  command
      .add_option("--backend", flags->backend, "The backend to draft for, if several have findings")
      ->type_name("NAME");
  command.add_option("--out", flags->out, "Add the entries to this file instead of printing them")
      ->type_name("FILE");
  return {&command, [flags] { return draft(*flags); }};
}

}  // namespace bagcheck::cli
