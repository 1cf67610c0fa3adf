#include "support/child_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>
#include <boost/version.hpp>

// Boost.Process's first API needs no compiled library. Boost 1.86 moved its headers.
#define BOOST_PROCESS_USE_STD_FS
#define BOOST_PROCESS_VERSION 1
#if BOOST_VERSION >= 108600
#include <boost/process/v1/args.hpp>
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/env.hpp>
#include <boost/process/v1/exe.hpp>
#include <boost/process/v1/group.hpp>
#include <boost/process/v1/posix.hpp>
#include <boost/process/v1/search_path.hpp>
#else
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/group.hpp>
#include <boost/process/posix.hpp>
#include <boost/process/search_path.hpp>
#endif

#include <csignal>
#include <cstring>
#include <mutex>

#include "support/errors.hpp"

namespace bagcheck {
namespace {

namespace process = boost::process;

/// Empty if there is none. Boost's own lookup would try the working directory first.
std::string program_named(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  const char* path = std::getenv("PATH");
  std::vector<std::filesystem::path> folders;
  boost::split(folders, path != nullptr ? path : "/bin:/usr/bin", boost::is_any_of(":"));
  return process::search_path(name, folders).string();
}

}  // namespace

struct ChildProcess::Handles {
  process::group group;
  process::child child;

  void kill_group() {
    std::error_code already_empty;
    if (group.valid()) group.terminate(already_empty);
  }
};

ChildProcess::ChildProcess(const std::vector<std::string>& argv,
                           const std::map<std::string, std::string>& env, const Descriptor& output,
                           const std::array<InheritedDescriptor, 2>& inherited)
    : handles_(std::make_unique<Handles>()) {
  const auto cannot_run = [&](std::error_code error) {
    return RunError(fmt::format("cannot run {}: {}", argv.front(), error.message()));
  };
  const std::string program = program_named(argv.front());
  if (program.empty()) throw cannot_run(make_error_code(std::errc::no_such_file_or_directory));
  process::environment environment = boost::this_process::environment();
  for (const auto& [name, value] : env) environment.set(name, value);
  const Descriptor no_input(::open("/dev/null", O_RDONLY | O_CLOEXEC));

  // Boost learns of a failed exec through a pipe. The lock keeps another thread's child from
  // inheriting that pipe, and the placeholders keep it off the numbers that are bound below.
  static std::mutex starting;
  const std::scoped_lock lock(starting);
  const std::vector<Descriptor> placeholders = Descriptor::occupy_inherited_numbers();

  const auto& descriptor = process::posix::fd;
  std::error_code error;
  handles_->child = process::child(
      process::exe = program, process::args = std::vector(argv.begin() + 1, argv.end()),
      environment, handles_->group, descriptor.bind(STDIN_FILENO, no_input.get()),
      descriptor.bind(STDOUT_FILENO, output.get()), descriptor.bind(STDERR_FILENO, output.get()),
      descriptor.bind(inherited[0].number, inherited[0].source.get()),
      descriptor.bind(inherited[1].number, inherited[1].source.get()), error);
  if (error) throw cannot_run(error);
}

ChildProcess::~ChildProcess() {
  handles_->kill_group();
  std::error_code ignored;
  handles_->child.wait(ignored);
}

std::optional<int> ChildProcess::wait_status() {
  if (std::error_code ignored; handles_->child.running(ignored)) return std::nullopt;
  handles_->kill_group();
  return handles_->child.native_exit_code();
}

std::string output_of(const std::vector<std::string>& argv) {
  Pipe output = open_pipe();
  std::error_code error;
  process::child child(process::exe = program_named(argv.front()),
                       process::args = std::vector(argv.begin() + 1, argv.end()),
                       process::posix::fd.bind(STDOUT_FILENO, output.write_end.get()), error);
  output.write_end = {};
  std::string text;
  std::array<char, 256> chunk{};
  for (ssize_t size = 0; (size = ::read(output.read_end.get(), chunk.data(), chunk.size())) > 0;) {
    text.append(chunk.data(), static_cast<std::size_t>(size));
  }
  child.wait(error);
  return text;
}

std::string wait_status_text(int status) {
  if (!WIFSIGNALED(status)) return fmt::format("exits with status {}", WEXITSTATUS(status));
  static const std::map<int, std::string> names = {
      {SIGSEGV, "SIGSEGV"}, {SIGABRT, "SIGABRT"}, {SIGBUS, "SIGBUS"},   {SIGFPE, "SIGFPE"},
      {SIGILL, "SIGILL"},   {SIGKILL, "SIGKILL"}, {SIGTERM, "SIGTERM"}, {SIGTRAP, "SIGTRAP"},
      {SIGINT, "SIGINT"},   {SIGPIPE, "SIGPIPE"}};
  const int number = WTERMSIG(status);
  const auto name = names.find(number);
  return fmt::format("is killed by {} ({})",
                     name != names.end() ? name->second : fmt::format("signal {}", number),
                     ::strsignal(number));
}

}  // namespace bagcheck
