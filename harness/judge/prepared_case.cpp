#include "judge/prepared_case.hpp"

#include "ops/registry.hpp"

namespace bagcheck {

PreparedCase::PreparedCase(Case test_case, protocol::Tracing tracing) : key_(key_of(test_case)) {
  oracle_results_[0] = oracle_result_of(test_case, Accumulator::Own);
  features_ = features_of(test_case, validity());
  for (const Case& earlier : test_case.after) prelude_.push_back(PreparedCase(earlier).call_);
  // Only the forward has to refuse, and a backward on what it let through may write anywhere.
  const auto passes = validity().requirement == Requirement::Refuse ? protocol::Passes::ForwardOnly
                                                                    : protocol::Passes::All;
  const std::int64_t largest_result = operator_of(test_case).largest_result(test_case);
  call_ = protocol::encode_call(std::move(test_case), passes, largest_result, tracing);
}

const OracleResult& PreparedCase::oracle(Accumulator accumulator) const {
  std::optional<OracleResult>& oracle = oracle_results_.at(static_cast<std::size_t>(accumulator));
  if (!oracle) oracle = oracle_result_of(test_case(), accumulator);
  return *oracle;
}

}  // namespace bagcheck
