// A plugin for the native runner that misbehaves in each case, in the way that $UNRULY names.
// test_reliability.py compiles it.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

namespace {

int reply_pipe() {
  int descriptor = STDERR_FILENO + 1;
  for (struct stat status{};; ++descriptor) {
    const bool is_pipe = ::fstat(descriptor, &status) == 0 && S_ISFIFO(status.st_mode);
    if (is_pipe && (::fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_WRONLY) return descriptor;
  }
}

void send(int descriptor, std::string_view bytes) {
  if (::write(descriptor, bytes.data(), bytes.size()) < 0) std::abort();
}

void announce(const char* file) { ::close(::creat(file, 0644)); }

/// A child in the worker's group, and a child and a grandchild in a session of their own.
void leave_children() {
  if (::fork() == 0) ::pause();
  if (::fork() == 0) {
    ::setsid();
    if (::fork() == 0) announce("detached");
    ::pause();
  }
  while (::access("detached", F_OK) != 0) ::usleep(1000);
}

void exhaust_memory() {
  const rlimit nothing_more{0, 0};
  ::setrlimit(RLIMIT_AS, &nothing_more);
  std::puts(std::string(std::size_t{1} << 30, ' ').c_str());
}

}  // namespace

extern "C" void bagcheck_synchronize() {
  static int calls = 0;
  const std::string_view ways = std::getenv("UNRULY");
  const auto does = [&](std::string_view way) { return ways.find(way) != std::string_view::npos; };
  // By now, whole batches have been judged. The run waits while the test does its harm.
  if (++calls == 300) {
    announce("running");
    while (::access("hold", F_OK) == 0) ::usleep(10'000);
  }
  if (does("children") && calls == 1) leave_children();
  for (int left = does("flood") ? 200 : 0; left > 0; --left) {
    send(STDOUT_FILENO, std::string(1 << 16, '\xFF'));
  }
  if (does("memory")) exhaust_memory();
  if (does("close")) ::close(reply_pipe());
  if (does("garbage")) send(reply_pipe(), "Segmentation fault? Not yet.");
  if (does("oversized")) send(reply_pipe(), "BAGC" + std::string(20, '\x7F'));
  if (does("hollow")) send(reply_pipe(), "BAGC\3" + std::string(19, '\0'));
  if (does("crash") || does("exit")) send(STDERR_FILENO, "last words\n");
  if (does("crash")) std::raise(SIGSEGV);
  if (does("exit")) ::_exit(0);
  if (does("hang")) ::pause();
}
