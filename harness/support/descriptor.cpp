#include "support/descriptor.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "support/errors.hpp"

namespace bagcheck {
namespace {

/// Above the numbers that a runner inherits, so that handing those over overwrites none.
constexpr int kLowestOwnDescriptor = 10;

void require_success(bool succeeded) {
  if (succeeded) return;
  throw RunError(
      fmt::format("cannot connect to a runner: {}", std::generic_category().message(errno)));
}

}  // namespace

Descriptor::Descriptor(int opened) {
  require_success(opened >= 0);
  number_ = ::fcntl(opened, F_DUPFD_CLOEXEC, kLowestOwnDescriptor);
  ::close(opened);
  require_success(number_ >= 0);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

void Descriptor::set_nonblocking() const { ::fcntl(number_, F_SETFL, O_NONBLOCK); }

Pipe open_pipe() {
  std::array<int, 2> ends{};
  require_success(::pipe2(ends.data(), O_CLOEXEC) == 0);
  // A whole batch fits, so that neither side waits for the other. A smaller pipe is only slower.
  ::fcntl(ends[0], F_SETPIPE_SZ, 1 << 18);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Pipe open_socket_pair() {
  std::array<int, 2> ends{};
  require_success(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Descriptor open_memory_file(std::string_view content) {
  Descriptor file(::memfd_create("bagcheck", MFD_CLOEXEC));
  require_success(::write(file.get(), content.data(), content.size()) == std::ssize(content));
  return file;
}

}  // namespace bagcheck
