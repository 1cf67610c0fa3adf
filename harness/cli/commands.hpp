#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/options.hpp"

namespace bagcheck::cli {

/// A subcommand, and what it does once its flags are parsed.
struct Command {
  CLI::App* app;
  std::function<Exit()> action;
};

/// Adds a subcommand whose help ends with these command lines.
CLI::App& add_subcommand(CLI::App& parent, const std::string& name, const std::string& description,
                         const std::vector<std::string>& examples);

Command add_run(CLI::App& app);
Command add_bench(CLI::App& app);
Command add_repro(CLI::App& app);
Command add_golden(CLI::App& app);
Command add_diff(CLI::App& app);
Command add_merge(CLI::App& app);
Command add_expect(CLI::App& app);
Command add_backends(CLI::App& app);
Command add_dispatch(CLI::App& app);
Command add_init(CLI::App& app);
/// Takes what follows "--" off the command line, as CLI11 would split a word such as "[a,b]".
Command add_capture(CLI::App& app, int& argc, char** argv);

}  // namespace bagcheck::cli
