#include "judge/prepared_case.hpp"

#include "ops/capability.hpp"
#include "ops/cost.hpp"
#include "ops/registry.hpp"
#include "support/limits.hpp"

namespace bagcheck {

static std::shared_ptr<const RowsInUse> rows_if_mapped(const Case& test_case) {
  if (mapped_table_of(test_case) == nullptr) return nullptr;
  return std::make_shared<const RowsInUse>(rows_in_use(test_case));
}

protocol::PythonUse python_use_of(const Case& test_case) {
  using enum protocol::PythonUse;
  if (needs_python(test_case)) return Required;
  // Only Python has FakeTensorMode.
  return test_case.called().has_auxiliary_outputs() ? IfAvailable : None;
}

protocol::Call call_to_time(const Case& test_case) {
  protocol::Call call =
      protocol::encode_call(with_unread_files(test_case), protocol::Passes::All, 0,
                            protocol::Purpose::Time, rows_if_mapped(test_case));
  call.python = python_use_of(test_case);
  return call;
}

PreparedCase::PreparedCase(Case test_case, protocol::Purpose purpose, TableRows rows)
    : key_(key_of(test_case)),
      cost_(cost_of(test_case, rows)),
      exceeds_memory_(bagcheck::exceeds_memory(test_case, rows)) {
  if (exceeds_memory_) {
    oracle_results_.fill(OracleResult{{Requirement::Open}, {}});
    features_ = features_of(test_case);
    call_.test_case = std::move(test_case);
    return;
  }
  // The caller may keep its case for the whole run.
  test_case = with_unread_files(std::move(test_case));
  const auto in_use = rows == TableRows::InUse ? rows_if_mapped(test_case) : nullptr;
  const Case& judged = in_use ? in_use->test_case : test_case;
  oracle_results_[0] = oracle_result_of(judged, Accumulator::Default);
  features_ = features_of(judged, validity());
  const std::int64_t largest_result =
      in_use ? cost_of(judged).largest_result : cost_.largest_result;
  for (const Case& earlier : test_case.after) prelude_.push_back(PreparedCase(earlier).call_);
  // Only the forward has to refuse, and a backward on what it let through may write anywhere.
  const auto passes = validity().requirement == Requirement::Refuse ? protocol::Passes::ForwardOnly
                                                                    : protocol::Passes::All;
  call_ = protocol::encode_call(std::move(test_case), passes, largest_result, purpose, in_use);
  call_.python = python_use_of(call_.test_case);
  call_.is_private = has_tensor_files(call_.test_case);
  optional_ = bagcheck::is_optional(call_.test_case, features_, validity());
  if (auto on_cpu = operator_of(call_.test_case).on_cpu(call_.test_case)) {
    auto reference = std::make_shared<PreparedCase>(*std::move(on_cpu), purpose, rows);
    reference->call_.is_private = call_.is_private;
    on_cpu_ = std::move(reference);
  }
  // Earlier calls leave their state only in their own process.
  for (const protocol::Call& earlier : prelude_)
    call_.python = std::max(call_.python, earlier.python);
  for (protocol::Call& earlier : prelude_) {
    earlier.python = call_.python;
    earlier.is_private = call_.is_private;
  }
}

const OracleResult& PreparedCase::oracle(Accumulator accumulator) const {
  std::optional<OracleResult>& oracle = oracle_results_.at(static_cast<std::size_t>(accumulator));
  if (!oracle) oracle = oracle_result_of(as_judged(), accumulator);
  return *oracle;
}

}  // namespace bagcheck
