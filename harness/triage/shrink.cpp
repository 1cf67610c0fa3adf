#include "triage/shrink.hpp"

#include <rapidcheck.h>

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

/// Parts of a tensor file can be far longer as text than the case that names the whole file.
bool is_long_as_text(const Case& test_case) {
  constexpr std::size_t kLongestText = std::size_t{1} << 20;
  const auto is_long = [](const Argument& argument) {
    const auto* tensor = std::get_if<Tensor>(&argument);
    return tensor != nullptr && !tensor->file() && tensor->count() > limits::kLargeCase;
  };
  return std::ranges::any_of(test_case.arguments, is_long) ||
         compact_json(case_to_json(test_case)).size() > kLongestText;
}

}  // namespace

Case shrink(const Case& start, const std::function<bool(const Case&)>& fails, std::int64_t attempts,
            const std::function<bool()>& give_up) {
  auto best = rc::shrinkable::shrinkRecur(start, &shrinks_of);
  // Each step starts again from the boldest candidates, many of which have passed before.
  std::unordered_set<CaseKey> tried;
  auto candidates = best.shrinks();
  while (attempts > 0 && !give_up()) {
    auto candidate = candidates.next();
    if (!candidate) break;
    const Case test_case = candidate->value();
    if (!tried.insert(key_of(test_case)).second) continue;
    attempts -= attempts_for(test_case);
    if (!fails(test_case)) continue;
    best = *candidate;
    candidates = best.shrinks();
  }
  return has_tensor_files(start) && is_long_as_text(best.value()) ? start : best.value();
}

}  // namespace bagcheck
