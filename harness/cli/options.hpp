#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "results/report.hpp"
#include "run/run.hpp"

// The groups of flags that several commands share.
namespace CLI {
class App;
}

namespace bagcheck::cli {

/// The exit codes.
enum class Exit { Passed, Findings, BadInput, NotCarriedOut };

void add_backend_flags(CLI::App& command, BackendChoice& choice);
/// --strict and --fail-fast.
void add_judging_flags(CLI::App& command, BackendChoice& choice, bool& fail_fast);

void add_lost_coverage_flag(CLI::App& command, LostCoverage& policy);

struct SelectionFlags {
  Selection selection;
  std::optional<Size> size;
  std::vector<std::string> filters;
  std::vector<std::filesystem::path> named_folders;

  /// Reads the named cases, and applies --only, which may name one of them.
  RunPlan plan();
  /// As a command line would have them, to select the same cases again.
  std::vector<std::string> words(const Selection& completed) const;
};
void add_selection_flags(CLI::App& command, SelectionFlags& flags);

}  // namespace bagcheck::cli
