#include "gate/regenerate.hpp"

#include <algorithm>
#include <functional>

#include "catalog/catalog.hpp"
#include "ops/registry.hpp"
#include "plan/case_stream.hpp"
#include "support/limits.hpp"

namespace bagcheck {
namespace {

void for_each_recalled(std::span<const Selection> selections, CaseKeys wanted,
                       const std::vector<Case>& listed,
                       const std::function<void(CaseKey, const Case&)>& visit) {
  const auto offer = [&](const Case& test_case) {
    if (const CaseKey key = key_of(test_case); wanted.erase(key) > 0) visit(key, test_case);
    return !wanted.empty();
  };
  std::ranges::for_each(listed, offer);
  std::ranges::for_each(shipped_cases(), offer);
  for (const Selection& selection : selections) regenerate_while(selection, offer);
}

}  // namespace

void regenerate_while(const Selection& selection, const std::function<bool(const Case&)>& visit) {
  if (!generates_cases(selection)) return;
  CaseStream stream(selection);
  std::int64_t left = std::min(selection.cases.value_or(kUnbounded), limits::kRecordedCases);
  for (Group group = stream.next(); !group.empty(); group = stream.next()) {
    for (const Case& test_case : group) {
      if (left-- == 0 || !visit(test_case)) return;
    }
  }
}

FeaturesByKey regenerate_features(const Report& report, const BackendReport& backend) {
  FeaturesByKey features;
  for_each_recalled(
      {&report.selection, 1}, backend.cases_that_ran(), {},
      [&](CaseKey key, const Case& test_case) { features[key] = features_of(test_case); });
  return features;
}

std::optional<Case> regenerate_smallest(std::span<const Selection> selections,
                                        const CaseKeys& wanted, const std::vector<Case>& listed) {
  std::optional<Case> smallest;
  for_each_recalled(selections, wanted, listed, [&](CaseKey /*key*/, const Case& test_case) {
    if (!smallest || element_count(test_case) < element_count(*smallest)) smallest = test_case;
  });
  return smallest;
}

}  // namespace bagcheck
