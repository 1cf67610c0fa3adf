#include "support/foreground_process.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <system_error>

#include "support/errors.hpp"

namespace bagcheck {
namespace {

std::atomic<pid_t> foreground_child = 0;

void forward_signal(int number, siginfo_t* info, void* /*context*/) {
  // What the terminal sends has reached the child already. macOS marks the rest by their sender.
  if (info->si_code == SI_USER || info->si_pid != 0) ::kill(foreground_child, number);
}

sigset_t signal_set(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  return set;
}

pid_t spawn_with_mask(std::vector<std::string>& argv, const sigset_t& mask) {
  std::vector<char*> words(argv.size() + 1);
  for (std::size_t index = 0; index < argv.size(); ++index) words[index] = argv[index].data();
  const sigset_t ignored_by_main = signal_set({SIGPIPE, SIGXFSZ});
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &mask);
  ::posix_spawnattr_setsigdefault(&attributes, &ignored_by_main);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  const int error = ::posix_spawnp(&child, words[0], nullptr, &attributes, words.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  if (error != 0) {
    throw RunError(
        fmt::format("cannot run {}: {}", argv[0], std::generic_category().message(error)));
  }
  return child;
}

}  // namespace

int run_in_foreground(std::vector<std::string> argv) {
  // Where it is ignored, the child's status is thrown away.
  std::signal(SIGCHLD, SIG_DFL);
  const auto forwarded = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
  const sigset_t blocked = signal_set(forwarded);
  sigset_t original;
  ::pthread_sigmask(SIG_BLOCK, &blocked, &original);
  foreground_child = spawn_with_mask(argv, original);
  struct sigaction action{};
  action.sa_sigaction = forward_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int number : forwarded) ::sigaction(number, &action, nullptr);
  ::pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);
  int status = 0;
  ::waitpid(foreground_child, &status, 0);
  ::pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace bagcheck
