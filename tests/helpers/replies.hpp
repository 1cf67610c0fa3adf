#pragma once

#include <string>
#include <string_view>

#include "core/outcome.hpp"
#include "protocol/call.hpp"

namespace bagcheck::test {

/// The outcome as a runner sends it. A sparse result gets one entry for each row.
std::string reply_frame(const Outcome& outcome);

/// Throws ProtocolError unless the bytes start with a whole reply to the call.
Outcome decoded_reply(std::string_view bytes, const protocol::Call& call);

}  // namespace bagcheck::test
