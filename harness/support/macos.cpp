#ifdef __APPLE__

#include <fcntl.h>
#include <mach-o/dyld.h>
#include <mach/mach.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdint>

#include "support/platform.hpp"

namespace bagcheck::platform {
namespace {

/// macOS cannot set this flag in the call that opens the descriptors.
std::array<int, 2> closed_on_exec(std::array<int, 2> ends) {
  for (const int end : ends) ::fcntl(end, F_SETFD, FD_CLOEXEC);
  return ends;
}

}  // namespace

std::array<int, 2> open_pipe() {
  std::array ends = {-1, -1};
  if (::pipe(ends.data()) != 0) return {-1, -1};
  return closed_on_exec(ends);
}

std::array<int, 2> open_socket_pair() {
  std::array ends = {-1, -1};
  if (::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) return {-1, -1};
  return closed_on_exec(ends);
}

int open_unnamed_file() {
  std::string path = std::filesystem::temp_directory_path() / "bagcheck-XXXXXX";
  const int file = ::mkostemp(path.data(), O_CLOEXEC);
  if (file >= 0) ::unlink(path.c_str());
  return file;
}

std::optional<int> descriptor_behind(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  constexpr int kMostLinks = 40;
  std::error_code error;
  fs::path link = fs::absolute(path, error);
  // Unlike on Linux, the entries of /dev/fd are not links themselves.
  for (int links = 0; links < kMostLinks && fs::is_symlink(link, error); ++links) {
    link = link.parent_path() / fs::read_symlink(link, error);
  }
  if (!fs::exists(link, error) || fs::is_directory(link, error) ||
      !fs::equivalent(link.parent_path(), "/dev/fd", error)) {
    return std::nullopt;
  }
  return std::stoi(link.filename());
}

std::filesystem::path program_path() {
  std::uint32_t size = 0;
  ::_NSGetExecutablePath(nullptr, &size);
  std::string path(size, '\0');
  ::_NSGetExecutablePath(path.data(), &size);
  return std::filesystem::canonical(path.c_str());
}

double available_memory() {
  static const host_t host = ::mach_host_self();
  vm_statistics64_data_t pages{};
  mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
  ::host_statistics64(host, HOST_VM_INFO64, reinterpret_cast<host_info64_t>(&pages), &count);
  return (static_cast<double>(pages.free_count) + pages.inactive_count) *
         static_cast<double>(::sysconf(_SC_PAGESIZE));
}

// The allocator of macOS has no such settings.
void keep_freed_memory() {}
std::map<std::string, std::string> keep_freed_memory_variables() { return {}; }

}  // namespace bagcheck::platform

#endif
