#include "triage/shrink.hpp"

#include <rapidcheck.h>

#include <unordered_set>

#include "ops/registry.hpp"
#include "protocol/call.hpp"
#include "support/text.hpp"

namespace bagcheck {

Case shrink(const Case& start, const std::function<bool(const Case&)>& fails, std::int64_t attempts,
            const std::function<bool()>& give_up) {
  const OperatorSpec& op = operator_of(start);
  auto best =
      rc::shrinkable::shrinkRecur(start, [&op](const Case& each) { return op.shrinks(each); });
  // Each step starts again from the boldest candidates, many of which have passed before.
  std::unordered_set<std::uint64_t> tried;
  auto candidates = best.shrinks();
  while (attempts > 0 && !give_up()) {
    auto candidate = candidates.next();
    if (!candidate) break;
    const Case test_case = candidate->value();
    if (!tried.insert(digest_of(protocol::encode_call(test_case, protocol::Passes::All, 0).frame))
             .second) {
      continue;
    }
    --attempts;
    if (!fails(test_case)) continue;
    best = *candidate;
    candidates = best.shrinks();
  }
  return best.value();
}

}  // namespace bagcheck
