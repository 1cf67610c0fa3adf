#include "gate/regenerate.hpp"

#include <algorithm>
#include <functional>

#include "catalog/catalog.hpp"
#include "ops/registry.hpp"
#include "plan/case_stream.hpp"
#include "support/limits.hpp"

namespace bagcheck {
namespace {

void for_each_recalled(const Report& report, CaseKeys wanted, const std::vector<Case>& listed,
                       const std::function<void(CaseKey, const Case&)>& visit) {
  const auto offer = [&](const Case& test_case) {
    if (const CaseKey key = key_of(test_case); wanted.erase(key) > 0) visit(key, test_case);
  };
  std::ranges::for_each(listed, offer);
  std::ranges::for_each(shipped_cases(), offer);
  const Selection& selection = report.selection;
  if (selection.source == Source::Named || !selection.only_name.empty()) return;
  CaseStream stream(operators_to_run(selection.only), selection.seed, selection.size,
                    selection.only);
  std::int64_t left = std::min(selection.cases.value_or(kUnbounded), limits::kRecordedCases);
  while (left > 0 && !wanted.empty()) {
    const Group group = stream.next();
    std::ranges::for_each(group, offer);
    left -= std::ssize(group);
  }
}

}  // namespace

FeaturesByKey regenerate_features(const Report& report, const BackendReport& backend) {
  FeaturesByKey features;
  for_each_recalled(report, backend.cases_that_ran(), {}, [&](CaseKey key, const Case& test_case) {
    features[key] = features_of(test_case);
  });
  return features;
}

std::optional<Case> regenerate_smallest(const Report& report, const CaseKeys& wanted,
                                        const std::vector<Case>& listed) {
  std::optional<Case> smallest;
  for_each_recalled(report, wanted, listed, [&](CaseKey /*key*/, const Case& test_case) {
    if (!smallest || element_count(test_case) < element_count(*smallest)) smallest = test_case;
  });
  return smallest;
}

}  // namespace bagcheck
