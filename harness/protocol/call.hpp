#pragma once

#include <cstdint>
#include <string>

#include <memory>
#include "core/mapped_table.hpp"
#include "core/outcome.hpp"
#include "protocol/frame.hpp"

namespace bagcheck::protocol {

/// Whether a native backend hands a call to the Python runner of its torch.
enum class PythonUse { None, IfAvailable, Required };

enum class Purpose {
  Judge,
  Trace,  ///< The reply also names the ATen operators that ran.
  Time    ///< The reply has the time of each pass, and no results.
};

/// A case as a runner takes it.
struct Call {
  Case test_case;
  std::string frame;
  /// A runner sends larger results without their values.
  std::int64_t element_limit = 0;
  PythonUse python = PythonUse::None;
  /// Its values, or those of a call in its chain, are from the user's files.
  bool is_private = false;
  Purpose purpose = Purpose::Judge;
  /// Set if its table is mapped.
  std::shared_ptr<const RowsInUse> in_use{};

  /// The case whose results the harness holds.
  const Case& as_judged() const { return in_use ? in_use->test_case : test_case; }
  /// How often the frame is sent. A fault that shows in every other run passes 1 time in 32.
  int runs() const { return test_case.deterministic ? 6 : 1; }
  /// How often a backend gets it, to give a race between its threads more chances.
  int runs_for_races() const;
  std::uint64_t reply_size_limit() const;
};

enum class Passes { ForwardOnly, All };

/// `largest_result` is the most elements that a right result of the case can have.
Call encode_call(Case test_case, Passes passes, std::int64_t largest_result,
                 Purpose purpose = Purpose::Judge,
                 std::shared_ptr<const RowsInUse> in_use = nullptr);

/// Throws ProtocolError if the frame is not a reply to this call.
Outcome decode_reply(FrameReader& frame, const Call& call);

}  // namespace bagcheck::protocol
