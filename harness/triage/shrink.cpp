#include "triage/shrink.hpp"

#include <rapidcheck.h>

#include <array>
#include <map>
#include <unordered_set>
#include <utility>

#include <nlohmann/json.hpp>
#include "core/case_json.hpp"
#include "core/case_key.hpp"
#include "ops/registry.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

/// An operator's shrinker knows nothing of `deterministic`.
rc::Seq<Case> shrinks_of(Case test_case) {
  const OperatorSpec& op = operator_of(test_case);
  if (!std::exchange(test_case.deterministic, false)) return op.shrinks(test_case);
  auto smaller = rc::seq::map(op.shrinks(test_case), [](Case each) {
    each.deterministic = true;
    return each;
  });
  return rc::seq::concat(rc::seq::just(std::move(test_case)), std::move(smaller));
}

/// How many attempts a candidate counts for. A runner fills skipped rows far faster than the
/// harness judges elements.
std::int64_t attempts_for(const Case& test_case) {
  if (const std::int64_t held = element_count(test_case); held > limits::kLargeCase) {
    return std::min<std::int64_t>(held >> 17, 500);
  }
  const Tensor* huge = huge_tensor(test_case);
  return huge != nullptr ? std::clamp<std::int64_t>(element_count(huge->full_shape()) >> 22, 1, 10)
                         : 1;
}

/// The argument, dimension and new size of each axis that a candidate has cut.
using Cuts = std::vector<std::array<std::int64_t, 3>>;

/// None if an axis keeps only a few elements, as it then matters more which they are.
Cuts cuts_between(const Case& original, const Case& candidate) {
  constexpr std::int64_t kFewElements = 3;
  Cuts cuts;
  if (original.signature != candidate.signature || original.call != candidate.call) return cuts;
  for (std::int64_t argument = 0; argument < std::ssize(original.arguments); ++argument) {
    const auto* before = std::get_if<Tensor>(&original.arguments[argument]);
    const auto* after = std::get_if<Tensor>(&candidate.arguments[argument]);
    if (before == nullptr || after == nullptr || before->rank() != after->rank()) continue;
    for (std::int64_t dim = 0; dim < after->rank(); ++dim) {
      const std::int64_t size = after->full_shape()[dim];
      if (size == before->full_shape()[dim]) continue;
      if (size <= kFewElements) return {};
      cuts.push_back({argument, dim, size});
    }
  }
  return cuts;
}

}  // namespace

bool is_slow_to_run(const Case& test_case) {
  constexpr std::int64_t kAttemptsOfASlowCase = 8;
  return attempts_for(test_case) >= kAttemptsOfASlowCase;
}

Shrunk shrink(const Case& start, const std::function<bool(const Case&)>& fails,
              std::int64_t attempts, const std::function<bool()>& give_up) {
  // Each step starts again from the boldest candidates, many of which have passed before.
  std::unordered_set<CaseKey> tried;
  // With the step in which each passed. A large case is not cut to such a size again: what was too
  // small for the fault then will hardly do now that the rest is smaller too.
  std::map<Cuts, int> passing_cuts;
  int step = 0;
  Case smallest = start;
  auto candidates = rc::shrinkable::shrinkRecur(start, &shrinks_of).shrinks();
  while (attempts > 0 && !give_up()) {
    auto candidate = candidates.next();
    if (!candidate) return {std::move(smallest), true};
    Case test_case = candidate->value();
    const std::int64_t cost = attempts_for(test_case);
    const Cuts cuts = cost > 1 ? cuts_between(smallest, test_case) : Cuts();
    const auto passed = passing_cuts.find(cuts);
    if (passed != passing_cuts.end() && passed->second < step) continue;
    if (!tried.insert(key_of(test_case)).second) continue;
    attempts -= cost;
    if (fails(test_case)) {
      smallest = std::move(test_case);
      candidates = candidate->shrinks();
      ++step;
    } else if (!cuts.empty()) {
      passing_cuts.emplace(cuts, step);
    }
  }
  return {std::move(smallest)};
}

}  // namespace bagcheck
