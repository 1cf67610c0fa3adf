#include "worker.hpp"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/util/Logging.h>
#include <torch/cuda.h>
#include <torch/version.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include <limits>

#include "call.hpp"

namespace bagcheck::native {
namespace {

using nlohmann::json;
using protocol::FrameKind;

class Channel {
 public:
  Channel(int requests, int replies) : requests_(requests), replies_(replies) {}

  /// Valid until the next call; null once the harness has hung up.
  std::optional<protocol::FrameReader> receive() {
    while (true) {
      const std::string_view unread(buffer_.data() + start_, end_ - start_);
      if (auto frame =
              protocol::FrameReader::open(unread, std::numeric_limits<std::int64_t>::max())) {
        start_ += frame->size();
        return frame;
      }
      if (start_ > 0) std::memmove(buffer_.data(), unread.data(), unread.size());
      end_ -= std::exchange(start_, 0);
      if (end_ == buffer_.size()) buffer_.resize(2 * end_);
      const ssize_t size = ::read(requests_, buffer_.data() + end_, buffer_.size() - end_);
      if (size <= 0) return std::nullopt;
      end_ += static_cast<std::size_t>(size);
    }
  }

  void send(FrameKind kind, protocol::FrameWriter& frame) {
    outgoing_.clear();
    frame.finish(kind, outgoing_);
    for (std::string_view left = outgoing_; !left.empty();) {
      const ssize_t size = ::write(replies_, left.data(), left.size());
      if (size < 0) ::_exit(1);
      left.remove_prefix(static_cast<std::size_t>(size));
    }
  }

  /// With the text of the exception in flight.
  void send_failure() {
    protocol::FrameWriter frame;
    frame.text(current_error_text());
    send(FrameKind::Failure, frame);
  }

 private:
  int requests_;
  int replies_;
  std::string buffer_ = std::string(std::size_t{1} << 18, '\0');
  std::size_t start_ = 0;
  std::size_t end_ = 0;
  std::string outgoing_;
};

json hello(const Device& device, const std::string& checks_off) {
  const auto free_memory = device.free_memory();
  return {{"environment", {{"torch", TORCH_VERSION}}},
          {"tracks_fallback", device.tracks_fallback()},
          {"always_native", device.always_native()},
          {"checks_off", checks_off},
          {"abilities", device.get().is_cuda() ? json::array({"graphs"}) : json::array()},
          {"free_memory", free_memory ? json(*free_memory) : json()},
          {"accelerators", torch::cuda::is_available() ? json::array({"cuda"}) : json::array()}};
}

json dispatch_tables(const json& names, const Device& device) {
  const c10::DispatchKey key = c10::computeDispatchKey(std::nullopt, std::nullopt, device.get());
  json tables = json::object();
  for (const auto& name : names.get<std::vector<std::string>>()) {
    const auto op = c10::Dispatcher::singleton().findOp({name, ""});
    tables[name] = op ? op->dumpComputedTable() : "";
  }
  return {{"key", c10::toString(key)}, {"tables", tables}};
}

}  // namespace

void serve(std::string_view settings, Guard guard, int requests, int replies) {
  // Refusals are routine here, and nobody reads the stack that libtorch walks for each.
  c10::SetStackTraceFetcher([] { return std::string(); });
  Channel channel(requests, replies);
  protocol::FrameWriter reply;
  std::optional<Device> device;
  std::optional<Operators> operators;
  try {
    const json parsed = json::parse(settings);
    device.emplace(parsed.at("device").get<std::string>(), parsed.value("plugin", ""));
    operators.emplace(parsed.at("operators"));
  } catch (const std::exception&) {
    return channel.send_failure();
  }
  reply.text(hello(*device, guard.start(device->get().is_cpu())).dump());
  channel.send(FrameKind::Hello, reply);
  while (auto request = channel.receive()) {
    if (request->kind() == FrameKind::Dispatch) {
      reply.text(dispatch_tables(json::parse(request->text()), *device).dump());
      channel.send(FrameKind::Dispatch, reply);
    } else {
      try {
        answer_call(*request, *device, *operators, guard, reply);
      } catch (const std::exception&) {
        return channel.send_failure();
      }
      channel.send(FrameKind::Reply, reply);
    }
  }
}

}  // namespace bagcheck::native
