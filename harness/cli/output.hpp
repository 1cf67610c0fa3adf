#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "cli/options.hpp"
#include "cli/overwrites.hpp"
#include "report/terminal.hpp"
#include "run/run.hpp"

namespace bagcheck::cli {

void print(std::string_view text);
/// Throws RunError if `print` lost some text, as to a full disk.
void require_all_printed();
void print_to_stderr(std::string_view text);
void print_error(std::string_view message);
/// Whether standard output is a terminal that wants colour.
bool wants_color();

/// With the backends' paths made to hold on this machine.
Report located_report(const JsonNode& node, const std::filesystem::path& path);
Report load_report(const std::filesystem::path& path);

/// The files that a command writes its report to.
class ReportOutputs {
 public:
  void add_flags(CLI::App& command);
  bool any() const;
  /// Throws now, and not after the run, if a file cannot be written or is needed otherwise.
  void check(const Paths& inputs) const;
  TerminalStyle style() const;

  /// Writes the files, prints the text and any error, and gives the exit code of the verdict.
  Exit deliver(Report report, std::string_view text) const;
  /// The same, with the usual summary as the text.
  Exit deliver(const Report& report) const {
    return deliver(report, terminal_summary(report, style()));
  }

 private:
  /// One for each format; empty if it is not wanted.
  std::vector<std::string> paths_;
  bool verbose_ = false;
  Clock::time_point start_ = Clock::now();
};

}  // namespace bagcheck::cli
