#include "support/interrupt.hpp"

#include <atomic>
#include <csignal>

namespace bagcheck {
namespace {

std::atomic<bool> stop_requested = false;

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { stop_requested = true; };
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGINT, SIGTERM}) ::sigaction(number, &action, nullptr);
  // Under nohup a hang-up is meant to be ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) ::sigaction(SIGHUP, &action, nullptr);
}

bool interrupted() { return stop_requested; }

}  // namespace bagcheck
