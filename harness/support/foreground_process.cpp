#include "support/foreground_process.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "support/errors.hpp"

namespace bagcheck {
namespace {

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
  const sigset_t awaited =
      signal_set({SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2});
  sigset_t original;
  ::pthread_sigmask(SIG_BLOCK, &awaited, &original);
  const pid_t child = spawn_with_mask(argv, original);
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info{};
    const int number = ::sigwaitinfo(&awaited, &info);
    // What the terminal sends has reached the child already.
    if (number > 0 && number != SIGCHLD && info.si_code == SI_USER) ::kill(child, number);
  }
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace bagcheck
