#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <cstdlib>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/foreground_process.hpp"
#include "support/resources.hpp"
#include "support/text.hpp"

namespace bagcheck::cli {
namespace {

struct CaptureFlags {
  std::filesystem::path out;
  std::uint64_t max_bytes = std::uint64_t{4} << 30;
  int samples = 1;
  std::vector<std::string> program;
  std::vector<std::string> words_before_separator;
};

/// A new folder in `parent`, which is removed with all that it holds.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::filesystem::path& parent)
      : path_(std::filesystem::absolute(parent) / ".bagcheck-XXXXXX") {
    std::error_code error;
    if (std::filesystem::create_directories(parent, error)) {
      std::filesystem::permissions(parent, std::filesystem::perms::owner_all, error);
    }
    if (!error && ::mkdtemp(path_.data()) == nullptr) error = {errno, std::generic_category()};
    if (error) throw RunError(fmt::format("cannot write {}: {}", parent.string(), error.message()));
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

void unpack_recorder(const std::filesystem::path& folder) {
  constexpr std::string_view kPrefix = "python/capture/";
  for (const Resource& each : resources()) {
    if (!each.path.starts_with(kPrefix)) continue;
    const std::filesystem::path file = folder / each.path.substr(kPrefix.size());
    std::filesystem::create_directories(file.parent_path());
    write_file(file, each.content);
  }
}

void prepend_to_python_path(std::string folder) {
  if (const char* rest = std::getenv("PYTHONPATH"); rest != nullptr && *rest != '\0') {
    folder += fmt::format(":{}", rest);
  }
  ::setenv("PYTHONPATH", folder.c_str(), 1);
}

std::string capture_summary(const std::filesystem::path& out) {
  std::error_code gone;
  const std::int64_t cases = std::ranges::count(
      std::filesystem::directory_iterator(out, gone), ".json",
      [](const std::filesystem::directory_entry& entry) { return entry.path().extension(); });
  if (cases == 0) {
    return "no call was recorded; the program must call embedding or embedding_bag of "
           "torch.nn.functional, in a Python that reads PYTHONPATH";
  }
  return fmt::format("{0} has {1}; to test a backend: bagcheck run --named {0} --cases 0",
                     shell_word(out.string()), counted(cases, "case"));
}

Exit carry_out_capture(const CaptureFlags& flags) {
  if (flags.program.empty() || !flags.words_before_separator.empty()) {
    throw InputError("give the command after --, as in: capture --out DIR -- python train.py");
  }
  if (flags.out.empty()) throw InputError("--out: expected a folder");
  // Files are written here, and moved into place when they are whole.
  const ScratchFolder scratch(flags.out);
  // Not in --out, whose name may hold the colon that PYTHONPATH cannot.
  const ScratchFolder recorder(std::filesystem::temp_directory_path());
  unpack_recorder(recorder.path());
  prepend_to_python_path(recorder.path());
  const std::string settings =
      fmt::format("{} {} {}", flags.max_bytes, flags.samples, scratch.path());
  ::setenv("BAGCHECK_CAPTURE", settings.c_str(), 1);
  const int status = run_in_foreground(flags.program);
  print_error(capture_summary(flags.out));
  return static_cast<Exit>(status);
}

}  // namespace

Command add_capture(CLI::App& app, int& argc, char** argv) {
  CLI::App& command = add_subcommand(
      app, "capture", "Run a Python program, and record its embedding calls as case files",
      {"capture --out calls -- python train.py",
       "capture --out calls --max-size 500MiB -- torchrun --nproc-per-node 2 train.py"});
  const auto flags = std::make_shared<CaptureFlags>();
  command.add_option("--out", flags->out, "The folder for the cases and their tensors")
      ->type_name("DIR")
      ->required();
  command.add_option("--max-size", flags->max_bytes, "Stop recording at this size (default: 4GiB)")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
  command
      .add_option("--samples", flags->samples,
                  "Record this many of the calls that differ only in their values (default: 1)")
      ->check(CLI::Range(1, 1'000'000).description(""))
      ->type_name("N");
  command.add_option("command", flags->words_before_separator,
                     "After --, the program and its arguments; its exit code is passed on");

  const std::span words(argv, static_cast<std::size_t>(argc));
  const auto separator = std::ranges::find(words, std::string_view("--"));
  if (separator != words.end() && words[1] == command.get_name()) {
    flags->program.assign(separator + 1, words.end());
    argc = static_cast<int>(separator - words.begin());
  }
  return {&command, [flags] { return carry_out_capture(*flags); }};
}

}  // namespace bagcheck::cli
