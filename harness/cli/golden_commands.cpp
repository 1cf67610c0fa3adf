#include <fmt/format.h>
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "catalog/catalog.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/progress_display.hpp"
#include "golden/check.hpp"
#include "golden/diff.hpp"
#include "golden/record.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/interrupt.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace bagcheck::cli {
namespace {

struct GoldenRecordFlags {
  std::string out;
  BackendChoice backends;
  SelectionFlags cases;
};

struct GoldenCheckFlags {
  golden::CheckPlan plan;
  std::vector<std::string> ids;
  BackendChoice backends;
  ReportOutputs outputs;
};

struct GoldenDiffFlags {
  std::string before;
  std::string after;
  golden::Match match = golden::Match::Bounded;
};

void add_exact_flag(CLI::App& command, golden::Match& match) {
  command.add_flag_callback(
      "--exact", [&match] { match = golden::Match::Exact; },
      "Require identical values instead of values within tolerance");
}

std::vector<Profile> cpu_unless_chosen(BackendChoice& choice) {
  if (choice.selectors.empty()) choice.selectors = {"cpu"};
  return load_profiles(choice, Installation::of_this_program());
}

golden::Recording make_recording(GoldenRecordFlags& flags) {
  if (flags.backends.selectors.size() > 1) {
    throw InputError("--backend: a golden file holds one backend; record a file for each");
  }
  if (flags.out.empty()) throw InputError("--out: expected the name of a file");
  RunPlan plan = flags.cases.plan();
  const std::vector<Profile> profiles = cpu_unless_chosen(flags.backends);
  check_outputs({{"--out", flags.out}}, inputs_of(profiles, case_files(flags.cases.named_folders)));

  catch_interrupts();
  ProgressDisplay display;
  plan.on_progress = [&](const Progress& progress) { display.show(progress); };
  Session session(flags.backends, profiles, Installation::of_this_program());
  session.complete(plan.selection, flags.cases.size, golden::kDefaultGoldenCases);
  // A profile's own default is meant for `run`, and counts here only if it is lower.
  if (!flags.cases.selection.cases && plan.selection.cases) {
    plan.selection.cases = std::min(*plan.selection.cases, golden::kDefaultGoldenCases);
  }
  return golden::record(session, plan, flags.cases.words(plan.selection));
}

/// A recording can outgrow the limits that hold for reading.
void require_readable(const std::string& content, const std::string& path) {
  const std::string_view source = "nothing was written; record fewer or smaller cases";
  if (content.size() > limits::kStoredFileBytes) {
    throw RunError(
        fmt::format("{}: larger than the limit of {} MiB", source, limits::kStoredFileBytes >> 20));
  }
  try {
    const Json json = parse_json(content, path);
    golden::read_golden(JsonNode(json, path));
  } catch (const InputError& error) {
    throw RunError(fmt::format("{}: {}", source, error.what()));
  }
}

Exit record_golden(GoldenRecordFlags& flags) {
  const golden::Recording recording = make_recording(flags);
  const std::string content = pretty_json(golden::file_to_json(recording.file, flags.out));
  require_readable(content, flags.out);
  write_file(flags.out, content);
  std::string text =
      fmt::format("recorded {} ({}) in {}\n", counted(std::ssize(recording.file.cases), "case"),
                  recording.file.origin(), printable(flags.out));
  if (recording.wrong > 0) {
    text += fmt::format("stored as given, though wrong by the oracle: {}\n", recording.wrong);
  }
  if (recording.unsupported + recording.hazardous > 0) {
    text += fmt::format("left out: {} unsupported, {} disputed or known to crash\n",
                        recording.unsupported, recording.hazardous);
  }
  for (const std::string& notice : recording.notices) text += printable(notice) + "\n";
  print(text);
  return Exit::Passed;
}

void keep_chosen_cases(golden::File& file, const GoldenCheckFlags& flags) {
  for (const std::string& id : flags.ids) {
    if (std::ranges::count(file.cases, id, &golden::GoldenCase::id) == 0) {
      throw InputError(fmt::format(R"({}: no case has the id "{}")", flags.plan.path, id));
    }
  }
  std::erase_if(file.cases, [&](const golden::GoldenCase& stored_case) {
    return !flags.ids.empty() && std::ranges::count(flags.ids, stored_case.id) == 0;
  });
}

Report check_golden(GoldenCheckFlags& flags) {
  golden::CheckPlan plan = flags.plan;
  golden::File file = golden::load_golden(plan.path);
  keep_chosen_cases(file, flags);
  const std::vector<Profile> profiles = cpu_unless_chosen(flags.backends);
  flags.outputs.check(inputs_of(profiles, {plan.path}));

  catch_interrupts();
  ProgressDisplay display;
  plan.on_progress = [&](const Progress& progress) { display.show(progress); };
  Session session(flags.backends, profiles, Installation::of_this_program());
  return golden::check(session, file, plan);
}

Exit diff_golden(const GoldenDiffFlags& flags) {
  const golden::File before = golden::load_golden(flags.before);
  const golden::File after = golden::load_golden(flags.after);
  const golden::FileDiff diff = golden::diff_files(before, after, flags.match);
  print(fmt::format("old: {} ({})\nnew: {} ({})\n\n{}", printable(flags.before), before.origin(),
                    printable(flags.after), after.origin(), golden::diff_text(diff)));
  return diff.empty() ? Exit::Passed : Exit::Findings;
}

Command add_golden_record(CLI::App& parent) {
  CLI::App& command = add_subcommand(
      parent, "record", "Store cases with one backend's results, right or wrong",
      {"golden record --out cpu.golden.json",
       "golden record --backend mine.json --cases 500 --size small --out mine.golden.json"});
  const auto flags = std::make_shared<GoldenRecordFlags>();
  command.add_option("--out", flags->out, "The golden file to write")
      ->type_name("FILE")
      ->required();
  add_backend_flags(command, flags->backends);
  add_selection_flags(command, flags->cases);
  return {&command, [flags] { return record_golden(*flags); }};
}

Command add_golden_check(CLI::App& parent) {
  CLI::App& command =
      add_subcommand(parent, "check", "Run the stored cases, and compare with the stored results",
                     {"golden check --golden cpu.golden.json --backend mine.json",
                      "golden check --golden mine.golden.json --backend mine.json --exact"});
  const auto flags = std::make_shared<GoldenCheckFlags>();
  command.add_option("--golden", flags->plan.path, "The golden file to compare with")
      ->type_name("FILE")
      ->required();
  command.add_option("--case", flags->ids, "Run only the case with this id; may be repeated")
      ->type_name("ID")
      ->allow_extra_args(false);
  add_exact_flag(command, flags->plan.match);
  add_backend_flags(command, flags->backends);
  add_judging_flags(command, flags->backends, flags->plan.fail_fast);
  add_lost_coverage_flag(command, flags->plan.lost_coverage);
  flags->outputs.add_flags(command);
  return {&command, [flags] { return flags->outputs.deliver(check_golden(*flags)); }};
}

Command add_golden_diff(CLI::App& parent) {
  CLI::App& command = add_subcommand(parent, "diff", "Compare two golden files; needs no torch",
                                     {"golden diff old.golden.json new.golden.json"});
  const auto flags = std::make_shared<GoldenDiffFlags>();
  command.add_option("OLD", flags->before, "The earlier golden file")
      ->type_name("FILE")
      ->required();
  command.add_option("NEW", flags->after, "The later golden file")->type_name("FILE")->required();
  add_exact_flag(command, flags->match);
  return {&command, [flags] { return diff_golden(*flags); }};
}

}  // namespace

Command add_golden(CLI::App& app) {
  CLI::App& command = add_subcommand(
      app, "golden", "Record results in a golden file, and compare with them",
      {"golden record --out cpu.golden.json", "golden check --golden cpu.golden.json",
       "golden diff old.golden.json new.golden.json"});
  const std::vector<Command> verbs = {add_golden_record(command), add_golden_check(command),
                                      add_golden_diff(command)};
  return {&command, [verbs] {
            for (const Command& verb : verbs) {
              if (verb.app->parsed()) return verb.action();
            }
            throw InputError("golden: a command is missing: record, check or diff");
          }};
}

}  // namespace bagcheck::cli
