#include "runner/connection.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

#include "support/interrupt.hpp"

namespace bagcheck {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kPollInterval{50};
/// With more replies than this to come, waking for each one would cost more than judging it.
constexpr std::size_t kBatchWorthSleeping = 32;

}  // namespace

Connection::Connection(Supervisor& supervisor, Descriptor requests, Descriptor replies)
    : supervisor_(supervisor),
      requests_(std::move(requests)),
      replies_(std::move(replies)),
      incoming_(std::size_t{1} << 18, '\0') {
  requests_.set_nonblocking();
  replies_.set_nonblocking();
}

void Connection::send_some() {
  if (outgoing_.empty()) return;
  const ssize_t size = ::write(requests_.get(), outgoing_.data() + sent_, outgoing_.size() - sent_);
  if (size > 0) sent_ += static_cast<std::size_t>(size);
  // A worker that has stopped reading may still have sent replies, so this is no error.
  if (sent_ == outgoing_.size() || (size < 0 && errno == EPIPE)) {
    outgoing_.clear();
    sent_ = 0;
  }
}

bool Connection::read_some() {
  if (start_ > 0) std::memmove(incoming_.data(), incoming_.data() + start_, end_ - start_);
  end_ -= std::exchange(start_, 0);
  if (end_ == incoming_.size()) incoming_.resize(2 * end_);
  const ssize_t size = ::read(replies_.get(), incoming_.data() + end_, incoming_.size() - end_);
  if (size > 0) end_ += static_cast<std::size_t>(size);
  return size != 0;
}

void Connection::throw_closed() {
  // The pipe closes a moment before the process can be reaped.
  for (const auto deadline = from_now(2); Clock::now() < deadline && !supervisor_.lost();) {
    if (const auto ending = supervisor_.worker_exit()) throw WorkerLost(Status::Crashed, *ending);
    std::this_thread::sleep_for(milliseconds(1));
  }
  throw WorkerLost(Status::Crashed, "closes its pipe");
}

protocol::FrameReader Connection::receive(std::uint64_t size_limit, const TimeLimits& limits,
                                          std::size_t awaited) {
  std::optional<Clock::time_point> timeout;
  Clock::time_point next_check;
  std::optional<std::string> ending;
  while (true) {
    const std::string_view unread(incoming_.data() + start_, end_ - start_);
    if (const auto frame = protocol::FrameReader::open(unread, size_limit)) {
      start_ += frame->size();
      return *frame;
    }
    const auto now = Clock::now();
    if (interrupted() || now > limits.deadline) throw WorkerLost(std::nullopt, "was stopped");
    send_some();
    if (!timeout) {
      timeout = from_now(limits.timeout);
      next_check = now + kPollInterval;
      if (awaited > kBatchWorthSleeping && unread.empty())
        std::this_thread::sleep_for(milliseconds(1));
    }
    std::array<pollfd, 3> waits = {{{replies_.get(), POLLIN, 0},
                                    {outgoing_.empty() ? -1 : requests_.get(), POLLOUT, 0},
                                    {supervisor_.log_descriptor(), POLLIN, 0}}};
    ::poll(waits.data(), waits.size(), ending ? 0 : static_cast<int>(kPollInterval.count()));
    if (waits[2].revents != 0) supervisor_.read_log();
    if (waits[0].revents != 0) {
      if (read_some()) continue;
      if (!ending) throw_closed();
    }
    if (ending) throw WorkerLost(Status::Crashed, *ending);
    if (now > *timeout) {
      throw WorkerLost(Status::Hung, fmt::format("gives no answer within {:g} s", limits.timeout));
    }
    // A child of the worker may hold the pipe open after the worker itself has died.
    if (now > next_check) {
      ending = supervisor_.worker_exit();
      next_check = now + 4 * kPollInterval;
    }
  }
}

}  // namespace bagcheck
