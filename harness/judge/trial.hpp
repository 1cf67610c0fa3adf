#pragma once

#include <array>
#include <optional>
#include <vector>

#include "model/case_key.hpp"
#include "ops/truth.hpp"
#include "protocol/call.hpp"

namespace bagcheck {

/// A case with all that running and judging it takes, worked out once for every backend.
class Trial {
 public:
  explicit Trial(Case test_case, protocol::Tracing tracing = protocol::Tracing::Off);

  const Case& test_case() const { return call_.test_case; }
  const Features& features() const { return features_; }
  CaseKey key() const { return key_; }
  const Standing& standing() const { return truth(Accumulator::Own).standing; }
  /// Not thread-safe the first time that an accumulator other than the dtype's own is asked for.
  const Truth& truth(Accumulator accumulator) const;

  const protocol::Call& call() const { return call_; }
  /// The calls of the cases that must run before it.
  const std::vector<protocol::Call>& prelude() const { return prelude_; }

 private:
  Features features_;
  CaseKey key_;
  mutable std::array<std::optional<Truth>, 2> truths_;
  protocol::Call call_;
  std::vector<protocol::Call> prelude_;
};

}  // namespace bagcheck
