#include "runner/supervisor.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "support/interrupt.hpp"

namespace bagcheck {
namespace {

constexpr std::size_t kLogTail = 1 << 16;
/// How long a live supervisor may take to answer any command but Spawn.
constexpr double kAnswerSeconds = 10;

bool send_command(int control, protocol::Command command, std::span<const int> descriptors) {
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

/// The harness will kill this group, so the id must be a group leader's, and not its own group.
bool is_worker(std::int64_t process) {
  if (process <= 1 || !std::in_range<pid_t>(process)) return false;
  const auto id = static_cast<pid_t>(process);
  return id != ::getpgrp() && ::getpgid(id) == id;
}

void pause_briefly() { std::this_thread::sleep_for(std::chrono::microseconds(500)); }

}  // namespace

Supervisor::Supervisor(const Invocation& invocation) {
  // Writing to a dead worker must give an error, not a signal. Runners inherit this setting.
  std::signal(SIGPIPE, SIG_IGN);
  Pipe control = open_socket_pair();
  Pipe log = open_pipe();
  const Descriptor sources = open_memory_file(invocation.sources);
  process_.emplace(invocation.argv, invocation.env, log.write_end,
                   std::array{InheritedDescriptor{protocol::kControlFd, control.write_end},
                              InheritedDescriptor{protocol::kSourcesFd, sources}});
  control_ = std::move(control.read_end);
  log_pipe_ = std::move(log.read_end);
  log_pipe_.set_nonblocking();
}

Supervisor::~Supervisor() {
  kill_worker();
  control_ = Descriptor();
  // Time to exit by itself, so that a wrapper such as a profiler can write its results.
  const auto deadline = from_now(has_answered_ && !lost_ ? 2 : 0);
  while (!process_->wait_status() && Clock::now() < deadline) {
    read_log();
    pause_briefly();
  }
}

std::optional<std::int64_t> Supervisor::ask(protocol::Command command,
                                            std::span<const int> descriptors,
                                            Clock::time_point deadline) {
  lost_ = lost_ || !send_command(control_.get(), command, descriptors);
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

std::optional<std::string> Supervisor::worker_exit() {
  const auto status = ask(protocol::Command::Reap, {}, from_now(kAnswerSeconds));
  if (!status || *status == protocol::kStillRunning) return std::nullopt;
  worker_ = -1;
  const auto ending = static_cast<int>(*status);
  worker_aborted_ = WIFSIGNALED(ending) && WTERMSIG(ending) == SIGABRT;
  return wait_status_text(ending);
}

void Supervisor::kill_worker() {
  if (worker_ <= 0) return;
  ::kill(-worker_, SIGKILL);
  const auto deadline = from_now(kAnswerSeconds);
  while (!worker_exit() && !lost_) {
    lost_ = Clock::now() > deadline;
    pause_briefly();
  }
  worker_ = -1;
}

std::optional<std::string> Supervisor::own_exit() {
  const auto status = process_->wait_status();
  if (!status) return std::nullopt;
  return wait_status_text(*status);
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
