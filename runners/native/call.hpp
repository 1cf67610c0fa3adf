#pragma once

#include "device.hpp"
#include "guard.hpp"
#include "operators.hpp"
#include "protocol/frame.hpp"

namespace bagcheck::native {

/// Runs one case, forward and backward, and writes its reply. Throws if the runner itself fails.
void answer_call(protocol::FrameReader& request, const Device& device, const Operators& operators,
                 const Guard& guard, protocol::FrameWriter& reply);

/// Of the exception in flight, without libtorch's backtrace, which is slow to make.
std::string current_error_text();

}  // namespace bagcheck::native
