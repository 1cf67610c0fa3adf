#pragma once

#include <cstdint>
#include <string>

#include "core/case.hpp"
#include "core/outcome.hpp"
#include "protocol/frame.hpp"

namespace bagcheck::protocol {

/// Whether a native backend hands a call to the Python runner of its torch.
enum class PythonUse { None, IfAvailable, Required };

/// A case as a runner takes it.
struct Call {
  Case test_case;
  std::string frame;
  /// A runner sends larger results without their values.
  std::int64_t element_limit = 0;
  PythonUse python = PythonUse::None;
  /// Its values, or those of a call in its chain, are from the user's files.
  bool is_private = false;

  /// How often the frame is sent. A fault that shows in every other run passes 1 time in 32.
  int runs() const { return test_case.deterministic ? 6 : 1; }
  /// How often a backend gets it, to give a race between its threads more chances.
  int runs_for_races() const;
  std::uint64_t reply_size_limit() const;
};

enum class Passes { ForwardOnly, All };
/// Whether the reply names the ATen operators that ran.
enum class Tracing { Off, On };

/// `largest_result` is the most elements that a right result of the case can have.
Call encode_call(Case test_case, Passes passes, std::int64_t largest_result,
                 Tracing tracing = Tracing::Off);

/// Throws ProtocolError if the frame is not a reply to this call.
Outcome decode_reply(FrameReader& frame, const Call& call);

}  // namespace bagcheck::protocol
