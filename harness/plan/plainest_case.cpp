#include "plan/plainest_case.hpp"

#include <rapidcheck/Seq.h>

#include "ops/case_features.hpp"
#include "ops/registry.hpp"
#include "plan/case_stream.hpp"
#include "query/common_features.hpp"

namespace bagcheck {

std::optional<Case> plainest_case(const Capability& capability, const Case& example,
                                  const std::vector<Condition>& excluded) {
  const Condition wanted = both(
      capability.cases, {Term::equal(feature::kInvalid, 0), Term::equal(feature::kSteps, false),
                         Term::equal(feature::kDeterministic, false)});
  const auto fits = [&](const Case& test_case) {
    const Features features = features_of(test_case);
    return wanted.matches(features) && !any_matches(excluded, features) && has_work(test_case) &&
           operator_of(test_case).validity(test_case).has_results();
  };
  CaseStream stream({.size = Size::Small, .only = wanted, .excluded = excluded});
  Group group = stream.next();
  while (!group.empty() && !fits(group.back())) group = stream.next();
  if (group.empty() && !fits(example)) return std::nullopt;

  Case plainest = group.empty() ? example : group.back();
  rc::Seq<Case> candidates = operator_of(plainest).shrinks(plainest);
  while (const auto candidate = candidates.next()) {
    if (!fits(*candidate)) continue;
    plainest = *candidate;
    candidates = operator_of(plainest).shrinks(plainest);
  }
  return plainest;
}

}  // namespace bagcheck
