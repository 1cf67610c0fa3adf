#include "support/descriptor.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "support/errors.hpp"
#include "support/platform.hpp"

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

std::vector<Descriptor> Descriptor::occupy_inherited_numbers() {
  std::vector<Descriptor> placeholders(kLowestOwnDescriptor);
  for (Descriptor& each : placeholders) each.number_ = ::open("/dev/null", O_RDONLY | O_CLOEXEC);
  return placeholders;
}

Pipe open_pipe() {
  const auto [read_end, write_end] = platform::open_pipe();
  return {Descriptor(read_end), Descriptor(write_end)};
}

Pipe open_socket_pair() {
  const auto [one_end, other_end] = platform::open_socket_pair();
  return {Descriptor(one_end), Descriptor(other_end)};
}

Descriptor open_memory_file(std::string_view content) {
  Descriptor file(platform::open_unnamed_file());
  require_success(::write(file.get(), content.data(), content.size()) == std::ssize(content));
  return file;
}

}  // namespace bagcheck
