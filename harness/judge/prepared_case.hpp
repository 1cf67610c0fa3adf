#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/case_key.hpp"
#include "ops/oracle_result.hpp"
#include "protocol/call.hpp"
#include "query/condition.hpp"

namespace bagcheck {

/// What a case beyond version 1 needs.
protocol::PythonUse python_use_of(const Case& test_case);

/// A case with all that running and judging it takes, worked out once for every backend.
class PreparedCase {
 public:
  explicit PreparedCase(Case test_case, protocol::Tracing tracing = protocol::Tracing::Off);

  const Case& test_case() const { return call_.test_case; }
  const Features& features() const { return features_; }
  /// Its table has skipped rows, and may take gigabytes.
  bool is_huge() const { return huge_tensor(test_case()) != nullptr; }
  /// Its tensors take many megabytes, with or without skipped rows.
  bool is_large() const;
  /// Its tensor files do not fit in memory. It has no call and no results, and few features.
  bool is_too_large() const { return too_large_; }
  CaseKey key() const { return key_; }
  /// What it needs that version 1 never generated, if anything.
  const std::optional<Term>& beyond_version_1() const { return beyond_version_1_; }
  const Validity& validity() const { return oracle().validity; }
  /// Not thread-safe the first time that an accumulator other than the default is asked for.
  const OracleResult& oracle(Accumulator accumulator = Accumulator::Default) const;

  const protocol::Call& call() const { return call_; }
  /// The calls of the cases that must run before it.
  const std::vector<protocol::Call>& prelude() const { return prelude_; }

 private:
  Features features_;
  CaseKey key_;
  bool too_large_;
  std::optional<Term> beyond_version_1_;
  mutable std::array<std::optional<OracleResult>, 3> oracle_results_;
  protocol::Call call_;
  std::vector<protocol::Call> prelude_;
};

}  // namespace bagcheck
