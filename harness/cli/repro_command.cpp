#include <sys/stat.h>
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <cstdlib>
#include "catalog/catalog.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "judge/evidence.hpp"
#include "ops/registry.hpp"
#include "report/color.hpp"
#include "report/reproducer.hpp"
#include "report/side_by_side.hpp"
#include "report/wording.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/interrupt.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace bagcheck::cli {
namespace {

struct ReproFlags {
  std::string input;
  std::string finding;
  std::string emit;
  int repeat = 1;
  BackendChoice backends;
  ReportOutputs outputs;
  bool fail_fast = false;
};

/// Cases to run, and where.
struct ReproJob {
  BackendChoice backends;
  std::vector<Case> cases;
  /// As the report has it, if no backend is given.
  std::optional<Profile> recorded{};
};

std::vector<ReproJob> jobs_from(const Report& report, const ReproFlags& flags) {
  const auto wanted = [&](const Finding& finding) {
    return flags.finding.empty() ? !finding.expected || blocks(finding)
                                 : finding.id == flags.finding;
  };
  const bool redirected = !flags.backends.selectors.empty();
  std::vector<ReproJob> jobs;
  for (const BackendReport& backend : report.backends) {
    if (std::ranges::none_of(backend.findings, wanted)) continue;
    if (jobs.empty() || !redirected) jobs.push_back({flags.backends});
    ReproJob& job = jobs.back();
    job.backends.options.strict |= report.strict;
    if (!redirected) {
      job.recorded = Profile{.name = backend.name,
                             .selector = backend.selector,
                             .launch = backend.launch,
                             .capabilities = capabilities_judged_by(backend),
                             .portable_launch = backend.portable_launch};
      job.backends.selectors = {backend.selector[1]};
      if (backend.selector.size() > 3 && job.backends.python.empty()) {
        job.backends.python = backend.selector[3];
      }
    }
    for (const Finding& finding : backend.findings) {
      if (!wanted(finding)) continue;
      // Its values are right, and so it would pass.
      if (finding.symptom.kind == Kind::Slow && flags.emit.empty()) {
        throw InputError(fmt::format("{}: repro does not judge time; for {}, run: {}", flags.input,
                                     shortened(finding.id, 200), shortened(finding.repro, 1000)));
      }
      job.backends.options.strict |= finding.repro.ends_with(" --strict") || finding.expected;
      if (std::ranges::count(job.cases, finding.example) == 0) {
        job.cases.push_back(finding.example);
      }
    }
  }
  if (jobs.empty() && !flags.finding.empty()) {
    throw InputError(fmt::format(R"({}: no finding has the id "{}")", flags.input, flags.finding));
  }
  if (jobs.empty() && !report.error.empty()) {
    throw RunError(fmt::format("{}: nothing to reproduce, as its run ended in an error: {}",
                               flags.input, report.error));
  }
  return jobs;
}

/// A report may be as large here as for any other command.
std::string read_case_or_report(const std::string& path) {
  std::string text = read_file(path == "-" ? "/dev/stdin" : path, limits::kStoredFileBytes);
  if (text.size() > limits::kHandWrittenFileBytes &&
      text.find(R"("backends")") == std::string::npos) {
    throw InputError(fmt::format("{}: larger than the limit of {} MiB for a case", path,
                                 limits::kHandWrittenFileBytes >> 20));
  }
  return text;
}

std::vector<ReproJob> read_jobs(const ReproFlags& flags) {
  const bool is_inline = trimmed(flags.input).starts_with('{') && !flags.input.ends_with(".json");
  const std::string source = is_inline ? "the case on the command line" : flags.input;
  const std::string text = is_inline ? flags.input : read_case_or_report(flags.input);
  const Json json = parse_json(text, source);
  const JsonNode node(json, source);
  if (node.find("backends"))
    return jobs_from(located_report(node, is_inline ? "." : flags.input), flags);
  if (!flags.finding.empty()) node.fail("--finding needs a report, and this is a case");
  return {{flags.backends, {read_case(node)}}};
}

void show_observation(Backend& backend, const Observation& observation) {
  const Assessment& assessment = observation.assessment;
  const bool color = wants_color();
  const bool failed = assessment.grade == Grade::Failed;
  std::string verdict = failed ? std::string(name_of(assessment.discrepancies.front().symptom.kind))
                               : std::string(name_of(assessment.grade));
  if (assessment.inherited && !failed) verdict += ", inherited from CPU";
  std::string text =
      fmt::format("{}: {}\n", colored(shortened(backend.profile.name, 60), TextStyle::Bold, color),
                  colored(verdict, failed ? TextStyle::Red : TextStyle::Green, color));
  text += fmt::format("  case      {}\n",
                      shortened(compact_json(case_to_json(observation.prepared.test_case())), 600));
  for (const Discrepancy& discrepancy : assessment.discrepancies) {
    text += fmt::format("  {:<8}  {}\n", failed ? "wrong" : "known", discrepancy.detail);
  }
  if (assessment.expectation != nullptr) {
    text += fmt::format("  reason    {}\n", shortened(assessment.expectation->reason, 400));
  }
  const JudgingRules& rules = backend.rules;
  if (assessment.grade == Grade::Unspecified &&
      fails_with_float32_sums(observation.prepared, observation.outcome, rules.capabilities,
                              rules.access)) {
    text += fmt::format("  note      {}\n", accumulator_text(1));
  }
  Evidence evidence = gather_evidence(observation.prepared, rules.capabilities.accumulator,
                                      observation.outcome, observation.reference());
  if (failed)
    evidence.operators =
        backend.trace(observation.prepared.test_case(), observation.outcome.died());
  text += side_by_side(evidence, color);
  if (!observation.outcome.log.empty()) {
    text += fmt::format("\nthe runner's last output:\n{}\n", observation.outcome.log);
  }
  print(text + "\n");
}

/// A report may have come here without its profile.
std::vector<Profile> profiles_for(const ReproJob& job) {
  if (!job.recorded || profile_exists(job.backends.selectors.front())) {
    return load_profiles(job.backends, Installation::of_this_program());
  }
  print_error(
      fmt::format("{} is not here, so the backend starts as the report says, without expectations",
                  job.backends.selectors.front()));
  Profile profile = *job.recorded;
  for (auto& [name, value] : profile.launch.env) {
    if (value != kValueInProfile) continue;
    const char* own = std::getenv(name.c_str());
    if (own == nullptr || *own == '\0') {
      throw InputError(
          fmt::format("the profile sets {}, and a report does not hold its value; set it, or put "
                      "the profile beside the report",
                      name));
    }
    value = own;
  }
  if (!job.backends.python.empty()) profile.launch.python = job.backends.python;
  return {profile};
}

Report run_job(const ReproJob& job, std::vector<Profile> profiles, const ReproFlags& flags) {
  // So that the error of a missing capability shows as a finding.
  for (Profile& profile : profiles) {
    if (job.backends.options.strict) profile.capabilities.claims = {Condition()};
  }
  std::vector<Case> cases;
  for (const Case& test_case : job.cases) {
    cases.insert(cases.end(), static_cast<std::size_t>(flags.repeat), test_case);
  }
  // Shrinking gives a finding its id, which only a report needs.
  CollectorOptions options{.investigate = flags.outputs.any()};
  if (flags.fail_fast || flags.repeat > 1) options.is_fatal = is_unexpected;
  std::map<const Backend*, int> runs;
  options.observer = [&](Backend& backend, const Observation& observation) {
    if (++runs[&backend] % flags.repeat == 0 || observation.assessment.grade == Grade::Failed) {
      show_observation(backend, observation);
    }
  };
  Session session(job.backends, profiles, Installation::of_this_program());
  if (!job.recorded && std::ranges::all_of(cases, has_tensor_files)) {
    if (const std::string notice = fit_threads(cases, session); !notice.empty())
      print_error(notice);
  }
  return run_cases(session, std::move(cases), options);
}

Exit emit_program(const std::vector<ReproJob>& jobs, const ReproFlags& flags) {
  if (jobs.empty()) {
    throw InputError(fmt::format("{}: the report has no findings to emit", flags.input));
  }
  const ReproJob& job = jobs.front();
  if (jobs.size() > 1 || job.cases.size() > 1) {
    print_error("this is the first of several findings; --finding picks another");
  }
  const Profile profile =
      job.recorded ? *job.recorded
                   : load_profiles(job.backends, Installation::of_this_program()).front();
  const Language language = flags.emit == "python" ? Language::Python : Language::Cpp;
  const Reproducer program =
      reproducer(job.cases.front(), profile.launch, profile.capabilities, language);
  if (!program.values.empty()) {
    ::umask(S_IRWXG | S_IRWXO);
    write_file(program.values_path, program.values);
    print_error(
        fmt::format("the program reads the right results from {}", program.values_path.string()));
  }
  print(program.text);
  return Exit::Passed;
}

Exit carry_out_repro(const ReproFlags& flags) {
  const std::vector<ReproJob> jobs = read_jobs(flags);
  if (!flags.emit.empty()) return emit_program(jobs, flags);
  if (jobs.empty()) {
    print("The report has no findings to reproduce.\n");
    return Exit::Passed;
  }
  std::vector<std::vector<Profile>> profiles;
  Paths inputs = {flags.input == "-" ? "/dev/stdin" : flags.input};
  for (const ReproJob& job : jobs)
    inputs = inputs_of(profiles.emplace_back(profiles_for(job)), std::move(inputs));
  flags.outputs.check(inputs);
  catch_interrupts();
  Report whole = run_job(jobs.front(), profiles.front(), flags);
  for (std::size_t index = 1; index < jobs.size() && whole.complete; ++index) {
    const Report part = run_job(jobs[index], profiles[index], flags);
    whole.backends.insert(whole.backends.end(), part.backends.begin(), part.backends.end());
    whole.complete = part.complete;
    if (whole.error.empty()) whole.error = part.error;
  }
  conclude(whole, Judging::Optional);
  for (const BackendReport& backend : whole.backends) {
    if (backend.counts[Grade::Unsupported] > 0) std::ranges::for_each(backend.notices, print_error);
  }
  return flags.outputs.deliver(whole, verdict_line(whole, flags.outputs.style()));
}

}  // namespace

Command add_repro(CLI::App& app) {
  CLI::App& command = add_subcommand(
      app, "repro", "Run one case, or a report's findings, and show expected and actual values",
      {"repro report.json", "repro case.json --backend mine.json",
       "repro case.json --emit python > bug.py"});
  const auto flags = std::make_shared<ReproFlags>();
  command
      .add_option("input", flags->input,
                  "A case file, a report, the JSON of a case, or - for standard input")
      ->required();
  command.add_option("--finding", flags->finding, "Run only this finding of the report")
      ->type_name("ID");
  command.add_option("--emit", flags->emit, "Print a standalone reproducer and run nothing")
      ->check(CLI::IsMember({"python", "cpp"}));
  command
      .add_option("--repeat", flags->repeat,
                  "Repeat the case until it fails, at most this many times")
      ->check(CLI::Range(1, 100'000));
  add_backend_flags(command, flags->backends);
  add_judging_flags(command, flags->backends, flags->fail_fast);
  flags->outputs.add_flags(command);
  return {&command, [flags] { return carry_out_repro(*flags); }};
}

}  // namespace bagcheck::cli
