#include <fmt/format.h>
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "judge/fallback_rules.hpp"
#include "judge/gate.hpp"
#include "judge/merge.hpp"
#include "model/condition_text.hpp"
#include "model/errors.hpp"
#include "model/files.hpp"
#include "model/limits.hpp"
#include "model/text.hpp"
#include "ops/registry.hpp"

namespace bagcheck::cli {
namespace {

Exit diff_reports(const std::vector<std::string>& paths) {
  const Report old = load_report(paths[0]);
  Report now = load_report(paths[1]);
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
  apply_baseline(old, now);
  for (const BackendReport& backend : old.backends) {
    if (counterpart_in(now, backend.name, old.backends.size()) == nullptr) {
      print(fmt::format("{} is not in {}\n", shortened(backend.name, 60), printable(paths[1])));
    }
  }
  conclude(now);
  return ReportOutputs().deliver(now, terminal_changes(now, {wants_color()}));
}

struct MergeFlags {
  std::vector<std::string> paths;
  ReportOutputs outputs;
};

Exit merge_reports(const MergeFlags& flags) {
  std::vector<ReportFile> shards;
  shards.reserve(flags.paths.size());
  for (const std::string& path : flags.paths) shards.push_back({path, load_report(path)});
  flags.outputs.check();
  return flags.outputs.deliver(merge_shards(std::move(shards)));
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
                            ? std::ranges::count(backend.findings, false, &Finding::expected) > 0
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
  const std::vector<Expectation> drafts = draft_expectations(backend_to_draft_for(report, flags));
  if (flags.out.empty()) {
    print(pretty_json(expectations_to_json(drafts)));
    return Exit::Passed;
  }
  std::vector<Expectation> entries;
  if (std::filesystem::is_regular_file(flags.out)) {
    const std::string text = read_file(flags.out, limits::kHandWrittenFileBytes);
    const Json json = parse_json(text, flags.out);
    if (has_comments(text)) {
      throw InputError(fmt::format(
          "{}: rewriting it would lose its comments; leave out --out and paste the drafts in",
          flags.out));
    }
    entries = read_expectations(JsonNode(json, flags.out), read_case);
  }
  const std::size_t kept = entries.size();
  for (const Expectation& entry : drafts) {
    const auto same = [&](const Expectation& old) {
      return old.when == entry.when && old.kinds == entry.kinds && old.tensor == entry.tensor;
    };
    if (std::ranges::none_of(entries, same)) entries.push_back(entry);
  }
  write_file(flags.out, pretty_json(expectations_to_json(entries)));
  print(fmt::format("Added {} to {}. Name it as \"expectations\" in the profile.\n",
                    counted(static_cast<std::int64_t>(entries.size() - kept), "expectation"),
                    printable(flags.out)));
  return Exit::Passed;
}

}  // namespace

Command add_diff(CLI::App& app) {
  CLI::App& command = add_subcommand(
      app, "diff", "Show new, fixed and unchanged findings; fail only on what is new",
      {"diff main.json pr.json"});
  const auto paths = std::make_shared<std::vector<std::string>>(2);
  command.add_option("OLD", paths->front(), "The earlier report")->required();
  command.add_option("NEW", paths->back(), "The later report")->required();
  return {&command, [paths] { return diff_reports(*paths); }};
}

Command add_merge(CLI::App& app) {
  CLI::App& command = add_subcommand(app, "merge", "Join the shards of a run",
                                     {"merge shard-*.json --report report.json"});
  const auto flags = std::make_shared<MergeFlags>();
  command.add_option("REPORT", flags->paths, "One report for each shard")->required();
  flags->outputs.add_flags(command);
  return {&command, [flags] { return merge_reports(*flags); }};
}

Command add_expect(CLI::App& app) {
  CLI::App& command = add_subcommand(app, "expect", "Draft expectations from a report's findings",
                                     {"expect report.json --out mine.expectations.json"});
  const auto flags = std::make_shared<ExpectFlags>();
  command.add_option("REPORT", flags->report, "A JSON report")->required();
  command.add_option("--backend", flags->backend, "Whose findings, if several have some")
      ->type_name("NAME");
  command.add_option("--out", flags->out, "Add them to this file instead of printing them")
      ->type_name("FILE");
  return {&command, [flags] { return draft(*flags); }};
}

}  // namespace bagcheck::cli
