#ifdef __linux__

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <iterator>

#include "support/platform.hpp"

namespace bagcheck::platform {

std::array<int, 2> open_pipe() {
  std::array ends = {-1, -1};
  // A whole batch fits, so that neither side waits for the other. A smaller pipe is only slower.
  if (::pipe2(ends.data(), O_CLOEXEC) == 0) ::fcntl(ends[0], F_SETPIPE_SZ, 1 << 18);
  return ends;
}

std::array<int, 2> open_socket_pair() {
  std::array ends = {-1, -1};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return {-1, -1};
  return ends;
}

int open_unnamed_file() { return ::memfd_create("bagcheck", MFD_CLOEXEC); }

std::optional<int> descriptor_behind(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  constexpr int kMostLinks = 40;
  std::error_code error;
  fs::path link = fs::absolute(path, error);
  for (int links = 0; links < kMostLinks && fs::is_symlink(link, error); ++links) {
    if (fs::equivalent(link.parent_path(), "/dev/fd", error)) return std::stoi(link.filename());
    link = link.parent_path() / fs::read_symlink(link, error);
  }
  return std::nullopt;
}

std::filesystem::path program_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

double available_memory() {
  std::ifstream meminfo("/proc/meminfo");
  std::string word;
  while (meminfo >> word && word != "MemAvailable:") continue;
  double kibibytes = 0;
  meminfo >> kibibytes;
  return kibibytes * 1024;
}

void keep_freed_memory() {
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

std::map<std::string, std::string> keep_freed_memory_variables() {
  if (std::getenv("GLIBC_TUNABLES") != nullptr) return {};
  return {{"GLIBC_TUNABLES",
           "glibc.malloc.mmap_threshold=33554432:glibc.malloc.trim_threshold=67108864:"
           "glibc.malloc.mxfast=0:glibc.malloc.hugetlb=1"}};
}

void adopt_orphans() { ::prctl(PR_SET_CHILD_SUBREAPER, 1); }

std::set<int> child_processes() {
  std::ifstream list("/proc/self/task/" + std::to_string(::getpid()) + "/children");
  return {std::istream_iterator<int>(list), std::istream_iterator<int>()};
}

}  // namespace bagcheck::platform

#endif
