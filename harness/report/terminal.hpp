#pragma once

#include <string>

#include "results/report.hpp"

namespace bagcheck {

struct TerminalStyle {
  bool color = false;
  /// Where the JSON report is, if it was written.
  std::string report_path;
  /// Also lists the known bugs that ship with bagcheck, and all notes on built-in backends.
  bool verbose = false;
};

/// The counts, the known failures, the new failures and the verdict.
std::string terminal_summary(const Report& report, const TerminalStyle& style);

/// The last line of the summary.
std::string verdict_line(const Report& report, const TerminalStyle& style);

/// What changed, given a report to which a baseline has been applied.
std::string terminal_changes(const Report& report, const TerminalStyle& style);

}  // namespace bagcheck
