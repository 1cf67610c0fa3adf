#include <set>

#include "ops/registry.hpp"
#include "plan/case_stream.hpp"
#include "query/condition_json.hpp"
#include "run/case_source.hpp"
#include "tests/unit/checks.hpp"

namespace bagcheck::test {
namespace {

Selection selection_of(const char* only, std::initializer_list<const char*> excluded = {}) {
  Selection selection{.size = Size::Small, .only = parse_filter(only, "only")};
  for (const char* each : excluded) selection.excluded.push_back(parse_filter(each, "excluded"));
  return selection;
}

/// Every case must be within the selection.
Coverage coverage_after(const Selection& selection, int groups) {
  CaseStream stream(selection);
  for (; groups > 0; --groups) {
    const Group group = stream.next();
    EXPECT_FALSE(group.empty());
    for (const Case& test_case : group) {
      const Features features = features_of(test_case);
      EXPECT_TRUE(selection.only.matches(features) && !any_matches(selection.excluded, features));
    }
  }
  return stream.coverage();
}

}  // namespace

TEST(Plan, CoversEveryPairThatAnInferenceOnlyBackendSupports) {
  const Coverage coverage = coverage_after(
      selection_of("embedding_bag", {"backward", "call=prepared", "transform=graph_capture"}),
      5000);
  EXPECT_EQ(coverage.holes, std::vector<std::string>());
  EXPECT_GT(coverage.pairs.valid, 2000);
}

TEST(Plan, CountsNoPairThatSeveralLimitsRuleOutTogether) {
  const Coverage coverage = coverage_after(
      selection_of("embedding_bag,mode=sum|max",
                   {"sparse,backward,dtype=float16", "mode=max,max_norm", "dtype=float32|float64"}),
      8000);
  EXPECT_EQ(coverage.holes, std::vector<std::string>());
}

TEST(Plan, FindsCasesForNarrowFilters) {
  for (const char* only :
       {"mode=max,dtype=bfloat16,padding_idx=negative,max_norm,norm_type=inf,autograd=twice",
        "invalid=no_closing_offset", "embedding_bag,dtype=int32", "columns>100,threads=3",
        "tied_max"}) {
    SCOPED_TRACE(only);
    coverage_after(selection_of(only), 30);
  }
}

TEST(Plan, EndsWhereNoCaseIsPossible) {
  EXPECT_TRUE(CaseStream(selection_of("mode=max,sparse,!invalid")).next().empty());
  EXPECT_TRUE(CaseStream(selection_of("embedding", {"embedding"})).next().empty());
}

TEST(Plan, BreaksEveryRuleOfALookupInItsFirstHundredCases) {
  CaseStream stream({.size = Size::Small});
  std::set<std::string_view> rules;
  for (int group = 0; group < 100; ++group) {
    const Case test_case = stream.next().back();
    const Validity validity = operator_of(test_case).validity(test_case);
    if (validity.requirement == Requirement::Refuse) rules.insert(validity.broken_rule.name());
  }
  EXPECT_EQ(rules.size(), 21U);
}

TEST(Plan, RefillsAShapeWithValidCasesOfTheSameViewsAndOptions) {
  CaseStream stream(for_plain_backend({.seed = 3, .size = Size::Small, .cases_per_shape = 3}));
  const auto without_contents = [](Case test_case) {
    for (Argument& argument : test_case.arguments) {
      if (auto* tensor = std::get_if<Tensor>(&argument)) {
        *tensor = tensor->with_values(std::vector<double>(tensor->values().size()));
      }
    }
    return test_case;
  };
  int refilled = 0;
  for (int turn = 0; turn < 1500; ++turn) {
    const Group group = stream.next();
    if (group.size() < 3) continue;
    ++refilled;
    EXPECT_TRUE(operator_of(group.back()).validity(group.back()).has_results());
    EXPECT_TRUE(without_contents(group.back()) == without_contents(group[group.size() - 2]));
  }
  EXPECT_GT(refilled, 750);
}

TEST(Plan, GivesAPreparedLookupOnlyTheBatchesThatItSupports) {
  const Selection selection =
      selection_of("embedding_bag", {"call!=prepared", "bags<2", "bags>40"});
  CaseStream stream(selection);
  std::set<std::int64_t> sizes;
  for (int turn = 0; turn < 300; ++turn) {
    const Features features = features_of(stream.next().back());
    for (const Features& call : features.calls()) sizes.insert(call[feature_named("bags")]);
  }
  EXPECT_EQ(*sizes.begin(), 2);
  EXPECT_EQ(*sizes.rbegin(), 34);
}

TEST(Plan, MixesNamedCasesAmongTheFirstGeneratedOnes) {
  CaseSource source({.cases = 100, .size = Size::Small}, {.mixed_in = std::vector(50, bag_case())});
  const Batch batch = source.next_batch(20);
  EXPECT_EQ(batch.origins.front(), Origin::Generated);
  EXPECT_GE(std::ranges::count(batch.origins, Origin::Listed), 4);
}

}  // namespace bagcheck::test
