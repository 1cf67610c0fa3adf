#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "runner/supervisor.hpp"

namespace bagcheck {

/// No reply will come. The text completes "the runner ...".
struct WorkerLost : std::runtime_error {
  WorkerLost(std::optional<Status> status, const std::string& how)
      : std::runtime_error(how), status(status) {}
  /// Null if it was the harness that gave up: on an interrupt, or at the deadline.
  std::optional<Status> status;
};

/// The two pipes to one worker. Requests are sent ahead of their replies, but each reply is sent
/// as soon as it is ready, so a crash belongs to the first call without one.
class Connection {
 public:
  Connection(Supervisor& supervisor, Descriptor requests, Descriptor replies);

  void queue(std::string_view frame) { outgoing_ += frame; }

  /// The next frame, valid until the next call; `awaited` is how many are still due. Throws
  /// WorkerLost or ProtocolError.
  protocol::FrameReader receive(std::uint64_t size_limit, const TimeLimits& limits,
                                std::size_t awaited);

 private:
  void send_some();
  /// False at the end of the pipe.
  bool read_some();
  [[noreturn]] void throw_closed();

  Supervisor& supervisor_;
  Descriptor requests_;
  Descriptor replies_;
  std::string outgoing_;
  std::size_t sent_ = 0;
  std::string incoming_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
};

}  // namespace bagcheck
