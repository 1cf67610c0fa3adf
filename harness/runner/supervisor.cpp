#include "runner/supervisor.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "support/errors.hpp"
#include "support/interrupt.hpp"

namespace bagcheck {
namespace {

constexpr std::size_t kLogTail = 2000;
/// How long a live supervisor may take over an order that involves no start-up.
constexpr double kAnswerSeconds = 10;

std::string signal_name(int number) {
  static const std::map<int, std::string> names = {
      {SIGSEGV, "SIGSEGV"}, {SIGABRT, "SIGABRT"}, {SIGBUS, "SIGBUS"},   {SIGFPE, "SIGFPE"},
      {SIGILL, "SIGILL"},   {SIGKILL, "SIGKILL"}, {SIGTERM, "SIGTERM"}, {SIGTRAP, "SIGTRAP"},
      {SIGINT, "SIGINT"},   {SIGPIPE, "SIGPIPE"}};
  const auto name = names.find(number);
  return name != names.end() ? name->second : fmt::format("signal {}", number);
}

std::string ending_words(int status) {
  if (!WIFSIGNALED(status)) return fmt::format("exits with status {}", WEXITSTATUS(status));
  return fmt::format("is killed by {} ({})", signal_name(WTERMSIG(status)),
                     ::strsignal(WTERMSIG(status)));
}

std::vector<std::string> merged_environment(const std::map<std::string, std::string>& overrides) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!overrides.contains(std::string(*entry, std::strcspn(*entry, "=")))) {
      entries.emplace_back(*entry);
    }
  }
  for (const auto& [name, value] : overrides) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

pid_t start_process(const Invocation& invocation, int control, int log) {
  const Descriptor sources = open_memory_file(invocation.sources);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, control, protocol::kControlFd);
  posix_spawn_file_actions_adddup2(&actions, sources.get(), protocol::kSourcesFd);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  std::vector<std::string> argv = invocation.argv;
  std::vector<std::string> env = merged_environment(invocation.env);
  pid_t process = -1;
  const int error = ::posix_spawnp(&process, argv[0].c_str(), &actions, &attributes,
                                   c_strings(argv).data(), c_strings(env).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw RunError(
        fmt::format("cannot run {}: {}", argv[0], std::generic_category().message(error)));
  }
  return process;
}

bool send_order(int control, protocol::Command command, std::span<const int> descriptors) {
  iovec data{&command, sizeof command};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int))> rights{};
  msghdr message{};
  message.msg_iov = &data;
  message.msg_iovlen = 1;
  if (!descriptors.empty()) {
    message.msg_control = rights.data();
    message.msg_controllen = rights.size();
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = CMSG_LEN(descriptors.size_bytes());
    std::memcpy(CMSG_DATA(header), descriptors.data(), descriptors.size_bytes());
  }
  return ::sendmsg(control, &message, MSG_NOSIGNAL) == sizeof command;
}

/// A process id from a runner is used to kill, so it must be that of a group which the runner made.
bool is_worker(std::int64_t process) {
  if (process <= 1 || !std::in_range<pid_t>(process)) return false;
  const auto id = static_cast<pid_t>(process);
  return id != ::getpgrp() && ::getpgid(id) == id;
}

void pause_briefly() { std::this_thread::sleep_for(std::chrono::microseconds(500)); }

}  // namespace

Supervisor::Supervisor(const Invocation& invocation) {
  // A write to a dead worker must be an error to handle, and as runners inherit this, so is theirs.
  std::signal(SIGPIPE, SIG_IGN);
  Pipe control = open_socket_pair();
  Pipe log = open_pipe();
  process_ = start_process(invocation, control.write_end.get(), log.write_end.get());
  control_ = std::move(control.read_end);
  log_pipe_ = std::move(log.read_end);
  log_pipe_.set_nonblocking();
}

Supervisor::~Supervisor() {
  kill_worker();
  control_ = Descriptor();
  // Time to exit by itself, so that a wrapper such as a profiler can write its results.
  const auto deadline = from_now(has_answered_ && !lost_ ? 2 : 0);
  while (process_ > 0 && !own_ending() && Clock::now() < deadline) {
    read_log();
    pause_briefly();
  }
  if (process_ <= 0) return;
  ::kill(-process_, SIGKILL);
  ::waitpid(process_, nullptr, 0);
}

std::optional<std::int64_t> Supervisor::ask(protocol::Command command,
                                            std::span<const int> descriptors,
                                            Clock::time_point deadline) {
  lost_ = lost_ || !send_order(control_.get(), command, descriptors);
  while (!lost_) {
    std::array<pollfd, 2> waits = {{{control_.get(), POLLIN, 0}, {log_descriptor(), POLLIN, 0}}};
    ::poll(waits.data(), waits.size(), 50);
    if (waits[1].revents != 0) read_log();
    if (waits[0].revents != 0) {
      std::int64_t answer = 0;
      if (::recv(control_.get(), &answer, sizeof answer, MSG_DONTWAIT) != sizeof answer) break;
      has_answered_ = true;
      return answer;
    }
    if (Clock::now() > deadline || (interrupted() && command == protocol::Command::Spawn)) break;
  }
  lost_ = true;
  return std::nullopt;
}

bool Supervisor::spawn(const Descriptor& requests, const Descriptor& replies,
                       Clock::time_point deadline) {
  const auto process =
      ask(protocol::Command::Spawn, std::array{requests.get(), replies.get()}, deadline);
  lost_ = !process || !is_worker(*process);
  worker_aborted_ = false;
  if (!lost_) worker_ = static_cast<pid_t>(*process);
  return !lost_;
}

std::optional<std::string> Supervisor::worker_ending() {
  const auto status = ask(protocol::Command::Reap, {}, from_now(kAnswerSeconds));
  if (!status || *status == protocol::kStillRunning) return std::nullopt;
  worker_ = -1;
  const auto ending = static_cast<int>(*status);
  worker_aborted_ = WIFSIGNALED(ending) && WTERMSIG(ending) == SIGABRT;
  return ending_words(ending);
}

void Supervisor::kill_worker() {
  if (worker_ <= 0) return;
  ::kill(-worker_, SIGKILL);
  const auto deadline = from_now(kAnswerSeconds);
  while (!worker_ending() && !lost_) {
    lost_ = Clock::now() > deadline;
    pause_briefly();
  }
  worker_ = -1;
}

std::optional<std::string> Supervisor::own_ending() {
  int status = 0;
  if (process_ <= 0 || ::waitpid(process_, &status, WNOHANG) != process_) return std::nullopt;
  ::kill(-std::exchange(process_, -1), SIGKILL);
  return ending_words(status);
}

void Supervisor::read_log() {
  std::array<char, 1 << 16> chunk;
  // Bounded, as a runner may print without end.
  for (int reads = 0; reads < 8 && log_open_; ++reads) {
    const ssize_t size = ::read(log_pipe_.get(), chunk.data(), chunk.size());
    log_open_ = size != 0;
    if (size <= 0) return;
    log_.append(chunk.data(), static_cast<std::size_t>(size));
    log_.erase(0, log_.size() - std::min(log_.size(), kLogTail));
  }
}

std::string Supervisor::take_log() {
  read_log();
  return std::exchange(log_, {});
}

}  // namespace bagcheck
