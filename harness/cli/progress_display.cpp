#include "cli/progress_display.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "cli/output.hpp"
#include "support/text.hpp"

namespace bagcheck::cli {
namespace {

constexpr std::chrono::milliseconds kBarInterval{100};
constexpr std::chrono::milliseconds kLineInterval{10'000};
constexpr int kBarWidth = 20;
/// A line that wraps cannot be drawn over.
constexpr std::size_t kTerminalWidth = 79;

}  // namespace

ProgressDisplay::ProgressDisplay()
    : on_terminal_(::isatty(STDERR_FILENO) != 0), printer_([this] { print_until_stopped(); }) {}

ProgressDisplay::~ProgressDisplay() {
  {
    const std::scoped_lock lock(mutex_);
    stopped_ = true;
  }
  stop_signal_.notify_one();
  printer_.join();
  if (on_terminal_) print_to_stderr("\r\x1b[K");
}

void ProgressDisplay::show(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  progress_ = progress;
  // A short run may end between two drawings.
  if (on_terminal_ && progress.done >= 1) print_state();
}

void ProgressDisplay::print_until_stopped() {
  std::unique_lock lock(mutex_);
  const auto interval = on_terminal_ ? kBarInterval : kLineInterval;
  while (!stop_signal_.wait_for(lock, interval, [this] { return stopped_; })) print_state();
}

void ProgressDisplay::print_state() const {
  const double done = std::clamp(progress_.done, 0.0, 1.0);
  const std::string state =
      fmt::format("{:.0f}%, {}, {}{}{}", 100 * done, counted(progress_.cases, "case"),
                  counted(progress_.findings, "finding"), progress_.activity.empty() ? "" : "; ",
                  progress_.activity);
  if (!on_terminal_) {
    return print_to_stderr(
        fmt::format("[{:4.0f} s] {}\n", Seconds(Clock::now() - start_).count(), state));
  }
  const std::string bar(static_cast<std::size_t>(done * kBarWidth), '#');
  print_to_stderr(fmt::format(
      "\r{}\x1b[K", fmt::format("[{:<{}}] {}", bar, kBarWidth, state).substr(0, kTerminalWidth)));
}

}  // namespace bagcheck::cli
