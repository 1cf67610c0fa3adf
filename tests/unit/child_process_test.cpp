#include "support/child_process.hpp"

#include <gtest/gtest.h>
#include <poll.h>
#include <unistd.h>

#include <thread>

#include "support/errors.hpp"

namespace bagcheck {
namespace {

/// A child whose descriptor 3 is its output too, and whose descriptor 4 holds nothing.
struct PipedChild {
  explicit PipedChild(const std::vector<std::string>& argv,
                      const std::map<std::string, std::string>& env = {}) {
    Pipe pipe = open_pipe();
    const Descriptor empty = open_memory_file("");
    process.emplace(
        argv, env, pipe.write_end,
        std::array{InheritedDescriptor{3, pipe.write_end}, InheritedDescriptor{4, empty}});
    output = std::move(pipe.read_end);
  }

  /// Ends in "<open>" if some process still holds the pipe after ten seconds.
  std::string all_output() const {
    std::string text;
    for (pollfd readable{output.get(), POLLIN, 0}; ::poll(&readable, 1, 10'000) == 1;) {
      char letter = 0;
      if (::read(output.get(), &letter, 1) != 1) return text;
      text += letter;
    }
    return text + "<open>";
  }

  std::string wait() {
    while (!process->wait_status()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return wait_status_text(*process->wait_status());
  }

  Descriptor output;
  std::optional<ChildProcess> process;
};

std::string start_error(const std::string& program) try {
  const PipedChild child({program});
  return "";
} catch (const RunError& error) {
  return error.what();
}

}  // namespace

TEST(ChildProcess, GetsItsArgumentsEnvironmentAndDescriptorsUnchanged) {
  const PipedChild child(
      {"sh", "-c", R"(cat; echo "[$0][$1]"; echo "$HOME" >&2; echo "[${E-x}]" >&3)", R"("a b")",
       ""},
      {{"HOME", "x=y:z"}, {"E", ""}});
  EXPECT_EQ(child.all_output(), "[\"a b\"][]\nx=y:z\n[]\n");
}

TEST(ChildProcess, SaysHowItEnded) {
  EXPECT_EQ(PipedChild({"sh", "-c", "exit 9"}).wait(), "exits with status 9");
  EXPECT_EQ(PipedChild({"sh", "-c", "kill -9 $$"}).wait(), "is killed by SIGKILL (Killed)");
}

TEST(ChildProcess, KillsWhatTheProgramLeavesRunning) {
  PipedChild child({"sh", "-c", "sleep 30 &"});
  child.wait();
  EXPECT_EQ(child.all_output(), "");
}

TEST(ChildProcess, KillsItsGroupWhenDestroyed) {
  PipedChild child({"sh", "-c", "sleep 30 & echo; wait"});
  char started = 0;
  ASSERT_EQ(::read(child.output.get(), &started, 1), 1);
  child.process.reset();
  EXPECT_EQ(child.all_output(), "");
}

TEST(ChildProcess, SaysWhyAProgramCannotStart) {
  EXPECT_EQ(start_error("absent-program"), "cannot run absent-program: No such file or directory");
  EXPECT_EQ(start_error("/dev/null"), "cannot run /dev/null: Permission denied");
}

}  // namespace bagcheck
