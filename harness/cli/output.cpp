#include "cli/output.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "catalog/catalog.hpp"
#include "core/tensor_json.hpp"
#include "ops/registry.hpp"
#include "report/formats.hpp"
#include "report/wording.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace bagcheck::cli {
namespace {

struct ReportFormat {
  const char* flag;
  const char* help;
  std::string (*render)(const Report&, const std::string& path);
};

std::string json_report(const Report& report, const std::string& path) {
  return pretty_json(with_relative_tensor_paths(report_to_json(report), path));
}

template <auto render>
std::string for_any_path(const Report& report, const std::string& /*path*/) {
  return render(report);
}

constexpr std::array kReportFormats = {
    ReportFormat{"--report", "Write the JSON report", json_report},
    ReportFormat{"--junit", "Write JUnit XML", for_any_path<junit_report>},
    ReportFormat{"--markdown", "Write Markdown, for the summary of a CI job",
                 for_any_path<markdown_report>},
    ReportFormat{"--html", "Write one self-contained HTML page", for_any_path<html_report>},
};

bool write_to(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
         std::fflush(stream) == 0;
}

/// Why some text did not reach standard output.
std::error_code print_failure;

}  // namespace

void print(std::string_view text) {
  // That nobody reads, as after `| head`, changes no verdict.
  if (!write_to(stdout, text) && errno != EPIPE && errno != EBADF) {
    print_failure = {errno, std::generic_category()};
  }
}

void require_all_printed() {
  if (print_failure) throw RunError("cannot write standard output: " + print_failure.message());
}

void print_to_stderr(std::string_view text) { write_to(stderr, text); }

void print_error(std::string_view message) {
  write_to(stderr, fmt::format("bagcheck: {}\n", printable(message)));
}

bool wants_color() { return ::isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr; }

Report located_report(const JsonNode& node, const std::filesystem::path& path) {
  Report report = read_report(node);
  for (BackendReport& backend : report.backends)
    relocate(backend, path, Installation::of_this_program());
  return report;
}

Report load_report(const std::filesystem::path& path) {
  const Json json = read_json(path, limits::kStoredFileBytes);
  return located_report(JsonNode(json, path.string()), path);
}

void ReportOutputs::add_flags(CLI::App& command) {
  paths_.resize(kReportFormats.size());
  for (std::size_t index = 0; index < paths_.size(); ++index) {
    command.add_option(kReportFormats.at(index).flag, paths_[index], kReportFormats.at(index).help)
        ->type_name("FILE");
  }
  command.add_flag("--verbose", verbose_, "List PyTorch's known bugs, and all notes");
}

bool ReportOutputs::any() const { return std::ranges::count(paths_, "") < std::ssize(paths_); }

void ReportOutputs::check(const Paths& inputs) const {
  std::vector<OutputFile> outputs;
  for (std::size_t index = 0; index < paths_.size(); ++index) {
    if (!paths_[index].empty()) outputs.push_back({kReportFormats.at(index).flag, paths_[index]});
  }
  check_outputs(outputs, inputs);
}

TerminalStyle ReportOutputs::style() const {
  return {wants_color(), paths_.empty() ? "" : paths_.front(), verbose_};
}

Exit ReportOutputs::deliver(Report report, std::string_view text) const {
  report.seconds = Seconds(Clock::now() - start_).count();
  // A failed write loses neither the other files nor the text.
  std::vector<std::string> errors;
  for (std::size_t index = 0; index < paths_.size(); ++index) {
    try {
      if (!paths_[index].empty()) {
        write_file(paths_[index], kReportFormats.at(index).render(report, paths_[index]));
      }
    } catch (const RunError& error) {
      errors.emplace_back(error.what());
    }
  }
  print(text);
  std::ranges::move(errors_of(report), std::back_inserter(errors));
  for (const std::string& error : errors) print_error(error);
  if (!errors.empty()) return Exit::NotCarriedOut;
  return report.verdict == Verdict::Pass ? Exit::Passed : Exit::Findings;
}

}  // namespace bagcheck::cli
