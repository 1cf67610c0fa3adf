#include "gate/regenerate.hpp"

#include <algorithm>
#include <functional>

#include "catalog/catalog.hpp"
#include "ops/registry.hpp"
#include "plan/case_stream.hpp"
#include "support/limits.hpp"

namespace bagcheck {

void recall(const CaseOrigins& origins, CaseKeys wanted,
            const std::function<void(CaseKey, const Case&)>& visit) {
  const auto offer = [&](const Case& test_case) {
    if (wanted.empty()) return;
    if (const CaseKey key = key_of(test_case); wanted.erase(key) > 0) visit(key, test_case);
  };
  std::ranges::for_each(origins.listed, offer);
  if (!wanted.empty()) std::ranges::for_each(shipped_cases(), offer);
  for (const Selection& selection : origins.selections) {
    if (wanted.empty() || !generates_cases(selection)) continue;
    CaseStream stream(selection);
    std::int64_t left = std::min(selection.cases.value_or(kUnbounded), limits::kRecordedCases);
    while (left > 0 && !wanted.empty()) {
      const Group group = stream.next();
      left = group.empty() ? 0 : left - std::ssize(group);
      std::ranges::for_each(group, offer);
    }
  }
}

}  // namespace bagcheck
