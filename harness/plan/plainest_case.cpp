#include "plan/plainest_case.hpp"

#include "ops/case_features.hpp"
#include "ops/registry.hpp"
#include "plan/case_stream.hpp"
#include "profile/profile.hpp"
#include "query/common_features.hpp"
#include "shrink/shrink.hpp"

namespace bagcheck {

std::optional<Case> plainest_case(const Condition& cases, const std::optional<Case>& example,
                                  const std::vector<Condition>& excluded) {
  const Condition wanted =
      both(cases, {Term::equal(feature::kInvalid, 0), Term::equal(feature::kSteps, false),
                   Term::equal(feature::kDeterministic, false)});
  const auto fits = [&](const Case& test_case) {
    const Features features = features_of(test_case);
    return wanted.matches(features) && !any_matches(excluded, features) && has_work(test_case) &&
           operator_of(test_case).validity(test_case).has_results();
  };
  CaseStream stream({.size = Size::Small, .only = wanted, .excluded = excluded});
  Group group = stream.next();
  while (!group.empty() && !fits(group.back())) group = stream.next();
  if (group.empty() && !(example && fits(*example))) return std::nullopt;

  return shrink(group.empty() ? *example : group.back(), fits, Profile().shrink_attempts).smallest;
}

}  // namespace bagcheck
