#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "core/case_key.hpp"
#include "ops/cost.hpp"
#include "ops/oracle_result.hpp"
#include "protocol/call.hpp"
#include "query/condition.hpp"

namespace bagcheck {

protocol::PythonUse python_use_of(const Case& test_case);

/// Of a valid case.
protocol::Call call_to_time(const Case& test_case);

/// A case with all that running and judging it takes, worked out once for every backend.
class PreparedCase {
 public:
  explicit PreparedCase(Case test_case, protocol::Purpose purpose = protocol::Purpose::Judge,
                        TableRows rows = TableRows::InUse);

  const Case& test_case() const { return call_.test_case; }
  /// The same, unless its table is mapped. The oracle's results are those of this one.
  const Case& as_judged() const { return call_.as_judged(); }
  const Features& features() const { return features_; }
  const Cost& cost() const { return cost_; }
  /// Its tensor files do not fit in memory. It has no call and no results, and few features.
  bool exceeds_memory() const { return exceeds_memory_; }
  /// No output may show its values, its results or where they are wrong.
  bool is_private() const { return call_.is_private; }
  CaseKey key() const { return key_; }
  /// Whether a backend may lack its capability.
  bool is_optional() const { return optional_; }
  /// The case as the CPU reference runs it.
  const PreparedCase& on_cpu() const { return on_cpu_ ? *on_cpu_ : *this; }
  const Validity& validity() const { return oracle().validity; }
  /// Not thread-safe the first time that an accumulator other than the default is asked for.
  const OracleResult& oracle(Accumulator accumulator = Accumulator::Default) const;

  const protocol::Call& call() const { return call_; }
  /// The calls of the cases that must run before it.
  const std::vector<protocol::Call>& prelude() const { return prelude_; }

 private:
  Features features_;
  CaseKey key_;
  Cost cost_;
  bool exceeds_memory_;
  bool optional_ = false;
  std::shared_ptr<const PreparedCase> on_cpu_;
  mutable std::array<std::optional<OracleResult>, 3> oracle_results_;
  protocol::Call call_;
  std::vector<protocol::Call> prelude_;
};

}  // namespace bagcheck
