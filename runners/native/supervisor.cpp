#include "supervisor.hpp"

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <optional>
#include <set>

#include "protocol/frame.hpp"
#include "support/platform.hpp"

namespace bagcheck::native {
namespace {

struct Order {
  protocol::Command command = protocol::Command::Reap;
  std::array<int, 2> pipes = {-1, -1};
};

std::optional<Order> receive_order() {
  Order order;
  iovec data{&order.command, sizeof order.command};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof order.pipes)> control{};
  msghdr message{};
  message.msg_iov = &data;
  message.msg_iovlen = 1;
  message.msg_control = control.data();
  message.msg_controllen = control.size();
  if (::recvmsg(protocol::kControlFd, &message, MSG_WAITALL) <= 0) return std::nullopt;
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message)) {
    std::memcpy(order.pipes.data(), CMSG_DATA(header), sizeof order.pipes);
  }
  return order;
}

pid_t spawn(const Order& order, const std::function<void(int, int)>& work) {
  const pid_t worker = ::fork();
  // Both sides set the group, so that it exists whichever runs first.
  if (worker >= 0) ::setpgid(worker, worker);
  if (worker == 0) {
    ::close(protocol::kControlFd);
    work(order.pipes[0], order.pipes[1]);
    ::_exit(0);
  }
  for (const int pipe : order.pipes) ::close(pipe);
  return worker;
}

/// Kills the worker's group, and then the children that left it, which a subreaper inherits.
void kill_descendants(pid_t worker, const std::set<pid_t>& spared) {
  ::kill(-worker, SIGKILL);
  for (bool killed = true; killed;) {
    killed = false;
    for (const pid_t child : platform::child_processes()) {
      if (spared.contains(child) || ::kill(child, SIGKILL) != 0) continue;
      ::waitpid(child, nullptr, 0);
      killed = true;
    }
  }
}

}  // namespace

void supervise(const std::function<void(int, int)>& work) {
  // A core dump of libtorch takes seconds, and crashes are routine here.
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  platform::adopt_orphans();
  // What the profile's command started, such as a simulator, must outlive each worker.
  const std::set<pid_t> spared = platform::child_processes();
  pid_t worker = -1;
  while (const auto order = receive_order()) {
    std::int64_t answer = protocol::kStillRunning;
    if (order->command == protocol::Command::Spawn) {
      answer = worker = spawn(*order, work);
    } else if (int status = 0; ::waitpid(worker, &status, WNOHANG) == worker) {
      kill_descendants(worker, spared);
      worker = -1;
      answer = status;
    }
    if (::send(protocol::kControlFd, &answer, sizeof answer, MSG_NOSIGNAL) < 0) break;
  }
  if (worker > 0) kill_descendants(worker, spared);
  ::_exit(0);
}

}  // namespace bagcheck::native
