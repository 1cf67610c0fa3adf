#include <fmt/format.h>
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/tensor_json.hpp"
#include "gate/draft.hpp"
#include "ops/registry.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/limits.hpp"
#include "support/platform.hpp"
#include "support/text.hpp"

namespace bagcheck::cli {
namespace {

struct ExpectFlags {
  std::string report;
  std::string backend;
  std::string out;
  bool prune = false;
};

/// What only bagcheck reads takes one line, so that a reviewer sees the rest.
std::string expectations_text(const Json& expectations) {
  return pretty_json(expectations, std::to_array<std::string_view>({"when", "witness", "seen"}));
}

bool is_stale(const Expectation& expectation, const BackendReport& backend) {
  return std::ranges::any_of(backend.stale, [&](const StaleExpectation& stale) {
    return !stale.shipped && stale.reason == expectation.reason &&
           (stale.id.empty() || stale.id == expectation.id());
  });
}

const BackendReport& backend_to_draft_for(const Report& report, const ExpectFlags& flags) {
  std::vector<const BackendReport*> candidates;
  std::vector<std::string_view> names;
  for (const BackendReport& backend : report.backends) {
    names.push_back(backend.name);
    const bool prunable =
        flags.prune && std::ranges::count(backend.stale, false, &StaleExpectation::shipped) > 0;
    const bool wanted = flags.backend.empty()
                            ? prunable || std::ranges::any_of(backend.findings, needs_draft)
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
    print(expectations_text(expectations_to_json(drafts)));
    return Exit::Passed;
  }
  std::vector<Expectation> expectations;
  if (std::filesystem::is_regular_file(flags.out) && !platform::descriptor_behind(flags.out)) {
    const std::string text = read_file(flags.out, limits::kHandWrittenFileBytes);
    const Json json = parse_json(text, flags.out);
    if (has_comments(text)) {
      throw InputError(fmt::format(
          "{}: rewriting it would lose its comments; leave out --out and paste the drafts in",
          flags.out));
    }
    expectations = read_expectations(JsonNode(json, flags.out));
  }
  const std::size_t removed = std::erase_if(expectations, [&](const Expectation& expectation) {
    return flags.prune && is_stale(expectation, backend);
  });
  const std::size_t kept = expectations.size();
  for (const Expectation& expectation : drafts) {
    if (std::ranges::count(expectations, expectation.id(), &Expectation::id) == 0)
      expectations.push_back(expectation);
  }
  const std::string content =
      expectations_text(with_relative_tensor_paths(expectations_to_json(expectations), flags.out));
  if (content.size() > limits::kHandWrittenFileBytes) {
    throw InputError(fmt::format(
        "{}: it would be larger than the limit of {} MiB; draft from a run with fewer cases",
        flags.out, limits::kHandWrittenFileBytes >> 20));
  }
  write_file(flags.out, content);
  if (flags.prune) {
    print(fmt::format("Removed {}.\n",
                      counted(static_cast<std::int64_t>(removed), "stale expectation")));
  }
  print(fmt::format("Added {} to {}. Name it as \"expectations\" in the profile.\n",
                    counted(static_cast<std::int64_t>(expectations.size() - kept), "expectation"),
                    printable(flags.out)));
  return Exit::Passed;
}

}  // namespace

Command add_expect(CLI::App& app) {
  CLI::App& command =
      add_subcommand(app, "expect", "Draft expectations (xfails) from a report's findings",
                     {"expect report.json --out mine.expectations.json",
                      "expect report.json --out mine.expectations.json --prune"});
  const auto flags = std::make_shared<ExpectFlags>();
  command.add_option("REPORT", flags->report, "A JSON report")->required();
  command
      .add_option("--backend", flags->backend, "The backend to draft for, if several have findings")
      ->type_name("NAME");
  CLI::Option* out = command
                         .add_option("--out", flags->out,
                                     "Add the expectations to this file instead of printing them")
                         ->type_name("FILE");
  command
      .add_flag("--prune", flags->prune, "Also remove the expectations that the report found stale")
      ->needs(out);
  return {&command, [flags] { return draft(*flags); }};
}

}  // namespace bagcheck::cli
