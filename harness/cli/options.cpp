#include "cli/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <CLI/CLI.hpp>

#include <charconv>

#include "catalog/catalog.hpp"
#include "query/condition_json.hpp"
#include "support/errors.hpp"

namespace bagcheck::cli {
namespace {

/// Decimal and within the bounds; CLI11's own conversion takes 010 for 8 and wraps -1 around.
template <typename Number>
Number parse_number(std::string_view flag, std::string_view text, Number least, Number most) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() ||
      !(number >= least && number <= most)) {
    throw InputError(fmt::format(R"({}: expected a {} from {} to {}, found "{}")", flag,
                                 std::is_integral_v<Number> ? "whole number" : "number", least,
                                 most, text));
  }
  return number;
}

template <typename Number, typename Target>
CLI::Option* add_number(CLI::App& command, const std::string& flag, Target& target, Number least,
                        Number most, const std::string& help) {
  return command.add_option_function<std::string>(
      flag,
      [=, &target](const std::string& text) { target = parse_number(flag, text, least, most); },
      help);
}

template <typename Enum, typename Target>
void add_choice(CLI::App& command, const std::string& flag, Target& target,
                const std::string& help) {
  const Names names = names_of<Enum>();
  const auto choose = [=, &target](const std::string& text) {
    const auto found = find_name(text, names);
    if (!found) throw InputError(fmt::format("{}: {}", flag, unknown_name("value", text, names)));
    target = static_cast<Enum>(*found);
  };
  command.add_option_function<std::string>(flag, choose, help)
      ->type_name(fmt::format("{}", fmt::join(names, "|")));
}

Shard parse_shard(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) throw InputError("--shard: expected I/N, such as 2/4");
  Shard shard;
  shard.count = parse_number<std::int64_t>("--shard", text.substr(slash + 1), 1, 100'000);
  shard.index = parse_number<std::int64_t>("--shard", text.substr(0, slash), 1, shard.count);
  return shard;
}

/// One word with several hyphens is meant for a named case rather than for a feature.
void refuse_misspelt_name(std::string_view filter, const std::vector<Case>& named) {
  if (filter.find_first_of("=<>!,{_") != std::string_view::npos ||
      std::ranges::count(filter, '-') < 2) {
    return;
  }
  std::vector<std::string_view> names;
  for (const FeatureSpec& spec : feature_specs()) names.push_back(spec.name);
  if (find_name(filter, names)) return;
  names.clear();
  for (const Case& test_case : named) names.push_back(test_case.name);
  throw InputError("--only: " + unknown_name("named case", filter, names));
}

}  // namespace

void add_backend_flags(CLI::App& command, BackendChoice& choice) {
  command
      .add_option("--backend", choice.selectors, "A built-in backend or a profile; may be repeated")
      ->type_name("NAME|PROFILE.json")
      ->allow_extra_args(false);
  command
      .add_option_function<std::vector<std::string>>(
          "--entry",
          [&choice](const auto& files) {
            std::ranges::copy(files, std::back_inserter(choice.selectors));
          },
          "A Python file of kernels to test, with no profile")
      ->type_name("FILE")
      ->allow_extra_args(false)
      ->check([](const std::string& file) {
        return is_entry_file(file) ? "" : file + ": it must be a .py file";
      });
  command
      .add_option("--python", choice.python,
                  "The Python interpreter for profiles that do not name one")
      ->type_name("PATH");
  add_number(command, "--timeout", choice.options.timeout, 0.001, 1e6,
             "Time limit for one case (default: the profile's, or 10)")
      ->type_name("SECONDS");
  add_number(command, "--jobs", choice.options.jobs, 1, 256,
             "Runner processes for each backend (default: 1)")
      ->type_name("N");
}

void add_judging_flags(CLI::App& command, BackendChoice& choice, bool& fail_fast) {
  command.add_flag("--strict", choice.options.strict,
                   "Ignore expectations, so that known bugs fail");
  command.add_flag("--fail-fast", fail_fast, "Stop at the first finding");
}

void add_selection_flags(CLI::App& command, SelectionFlags& flags) {
  Selection& selection = flags.selection;
  add_number<std::uint64_t>(command, "--seed", selection.seed, 0,
                            std::numeric_limits<std::uint64_t>::max(),
                            "Seed for the generated cases (default: 0)")
      ->type_name("N");
  add_number<std::int64_t>(
      command, "--cases", selection.cases, 0, std::int64_t{1} << 40,
      "Number of cases to generate, all within --only and the profile's capabilities")
      ->type_name("N");
  add_number(command, "--time", selection.seconds, 0.001, 1e8,
             "Time limit for the whole run, start and shrinking included")
      ->type_name("SECONDS");
  add_choice<Size>(command, "--size", flags.size,
                   "Size of the cases; model adds the shapes of real models, and huge also tables "
                   "past 2^31 elements (default: all)");
  add_choice<Source>(command, "--source", selection.source,
                     "Run generated cases, named cases or both (default: all)");
  command
      .add_option(
          "--only", flags.filters,
          "Run only cases that match a filter, such as 'mode=max,rows>64', or one named case")
      ->type_name("FILTER")
      ->allow_extra_args(false);
  command
      .add_option_function<std::string>(
          "--shard", [&](const std::string& text) { selection.shard = parse_shard(text); },
          "Run shard I of N, counted from 1")
      ->type_name("I/N");
  command.add_option("--named", flags.named_folders, "Also run the case files in this folder")
      ->type_name("DIR")
      ->allow_extra_args(false);
}

void add_lost_coverage_flag(CLI::App& command, LostCoverage& policy) {
  command.add_flag_callback(
      "--allow-lost-coverage", [&policy] { policy = LostCoverage::Allowed; },
      "Do not fail if cases that ran before are now skipped");
}

std::vector<std::string> SelectionFlags::words(const Selection& completed) const {
  std::vector<std::string> words;
  const auto add = [&](const char* flag, const auto& value) {
    words.insert(words.end(), {flag, fmt::format("{}", value)});
  };
  add("--seed", completed.seed);
  if (completed.cases) add("--cases", *completed.cases);
  if (completed.seconds) add("--time", *completed.seconds);
  add("--size", name_of(completed.size));
  if (completed.source != Source::All) add("--source", name_of(completed.source));
  if (const Shard& shard = completed.shard; shard.count > 1)
    add("--shard", fmt::format("{}/{}", shard.index, shard.count));
  for (const std::string& filter : filters) add("--only", filter);
  for (const auto& folder : named_folders) add("--named", folder.string());
  return words;
}

RunPlan SelectionFlags::plan() {
  RunPlan plan{.named = shipped_cases(), .own = load_cases(case_files(named_folders))};
  std::vector<Case> named = plan.named;
  named.insert(named.end(), plan.own.begin(), plan.own.end());
  for (const std::string& filter : filters) {
    if (std::ranges::count(named, filter, &Case::name) > 0) {
      if (filters.size() > 1) {
        throw InputError(fmt::format(
            R"(--only: "{}" is one named case, and takes no other --only beside it)", filter));
      }
      selection.only_name = filter;
      continue;
    }
    refuse_misspelt_name(filter, named);
    selection.only = both(selection.only, parse_filter(filter, "--only"));
  }
  plan.selection = selection;
  return plan;
}

}  // namespace bagcheck::cli
