#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "run/run_progress.hpp"

namespace bagcheck::cli {

/// Shows progress on standard error: on a terminal as a bar that it clears at the end, and in a log
/// as a line every few seconds. It has a thread, as a single call may take minutes.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay();

  void show(const Progress& progress);

 private:
  void print_until_stopped();
  void print_state() const;

  bool on_terminal_;
  Clock::time_point start_ = Clock::now();
  std::mutex mutex_;
  std::condition_variable stop_signal_;
  bool stopped_ = false;
  Progress progress_{.activity = "starting"};
  std::thread printer_;
};

}  // namespace bagcheck::cli
