#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <csignal>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "support/errors.hpp"
#include "support/platform.hpp"

namespace bagcheck::cli {
namespace {

std::string examples_text(const std::vector<std::string>& examples) {
  std::string text = "Examples:";
  for (const std::string& example : examples) text += "\n  bagcheck " + example;
  return text;
}

/// Fails on the first word that no option took, and suggests the one that was meant.
void reject_unknown_arguments(const CLI::App& app) {
  for (const CLI::App* chosen : app.get_subcommands()) reject_unknown_arguments(*chosen);
  const std::vector<std::string> extras = app.remaining();
  if (extras.empty() || extras == std::vector<std::string>{"--"}) return;
  const bool is_flag = extras.front().starts_with('-');
  std::vector<std::string> known;
  for (const CLI::Option* option : app.get_options()) {
    if (is_flag && option->nonpositional()) known.push_back(option->get_name());
  }
  for (const CLI::App* command : app.get_subcommands({})) {
    if (!is_flag) known.push_back(command->get_name());
  }
  if (known.empty()) throw InputError(fmt::format(R"(unexpected argument "{}")", extras.front()));
  throw InputError(unknown_name(is_flag ? "flag" : "command", extras.front(),
                                std::vector<std::string_view>(known.begin(), known.end())));
}

Exit dispatch_command(int argc, char** argv) {
  CLI::App app("Tests a PyTorch backend's embedding_bag and embedding, forward and backward.",
               "bagcheck");
  app.allow_extras();
  app.require_subcommand(0, 1);
  app.set_version_flag("--version", fmt::format("bagcheck {}", bagcheck_version()));
  app.footer(
      examples_text({"run", "run --backend mine.json --report report.json", "repro report.json"}) +
      "\n\nExit codes: 0 passed, 1 findings, 2 bad usage or input, 3 could not start or finish.");
  const std::vector<Command> commands = {add_run(app),
                                         add_repro(app),
                                         add_bench(app),
                                         add_golden(app),
                                         add_diff(app),
                                         add_merge(app),
                                         add_expect(app),
                                         add_backends(app),
                                         add_dispatch(app),
                                         add_init(app),
                                         add_capture(app, argc, argv)};
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) {
      app.exit(error);
      return Exit::Passed;
    }
    reject_unknown_arguments(app);
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    throw InputError(fmt::format("{}; see bagcheck {}--help", error.what(),
                                 chosen.empty() ? "" : chosen.front()->get_name() + " "));
  }
  reject_unknown_arguments(app);
  for (const Command& command : commands) {
    if (command.app->parsed()) return command.action();
  }
  throw InputError("a command is missing\n" + app.help());
}

}  // namespace

CLI::App& add_subcommand(CLI::App& parent, const std::string& name, const std::string& description,
                         const std::vector<std::string>& examples) {
  return *parent.add_subcommand(name, description)->footer(examples_text(examples));
}

}  // namespace bagcheck::cli

int main(int argc, char** argv) {
  using namespace bagcheck;
  // A write past a limit on file size or to a closed pipe must fail like one to a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  platform::keep_freed_memory();
  try {
    const cli::Exit exit = cli::dispatch_command(argc, argv);
    cli::require_all_printed();
    return static_cast<int>(exit);
  } catch (const InputError& error) {
    cli::print_error(error.what());
    return static_cast<int>(cli::Exit::BadInput);
  } catch (const std::bad_alloc&) {
    cli::print_error("out of memory");
  } catch (const std::exception& error) {
    cli::print_error(error.what());
  }
  return static_cast<int>(cli::Exit::NotCarriedOut);
}
