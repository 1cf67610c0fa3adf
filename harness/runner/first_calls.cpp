#include "runner/first_calls.hpp"

#include <algorithm>

namespace bagcheck {

TimeLimits FirstCalls::limits_for(const Case& test_case, TimeLimits limits) {
  const Signature* op = test_case.call == kPreparedCall ? &test_case.called() : test_case.signature;
  if (test_case.transform == Transform::Compile) limits.timeout += startup_timeout_;
  under_way_ = called_.insert(op).second ? op : nullptr;
  if (under_way_ == nullptr) return limits;
  start_ = Clock::now();
  const auto known = seconds_.find(op);
  // Each hang costs a new worker, so only the very first call may wait for long.
  limits.timeout += known != seconds_.end() ? 2 * known->second
                                            : std::min(startup_timeout_, 3 * limits.timeout + 10);
  return limits;
}

void FirstCalls::note_answer() {
  if (under_way_ != nullptr)
    seconds_.try_emplace(under_way_, Seconds(Clock::now() - start_).count());
}

void FirstCalls::note_hang() {
  if (under_way_ != nullptr) seconds_.try_emplace(under_way_, 0);
}

}  // namespace bagcheck
