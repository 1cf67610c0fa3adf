#include "query/condition.hpp"

#include <nlohmann/json.hpp>

#include "query/condition_json.hpp"
#include "query/condition_text.hpp"
#include "support/split_mix.hpp"
#include "tests/unit/checks.hpp"

namespace bagcheck::test {
namespace {

Condition random_condition(SplitMix& random) {
  Condition condition;
  for (const FeatureSpec& spec : feature_specs()) {
    if (!random.chance(0.15)) continue;
    Term term = Term::any(spec);
    if (spec.is_count()) {
      term.least = random.between(0, 3);
      if (random.chance(0.5)) term.most = term.least + random.between(0, 3);
    } else {
      term.allowed =
          static_cast<std::uint64_t>(random.between(1, static_cast<std::int64_t>(term.allowed)));
    }
    condition.require(term);
  }
  return condition;
}

}  // namespace

TEST(Condition, MatchesTheFeaturesOfACase) {
  const Features features =
      features_for(bag_case(R"("offsets": [0, 0, 2], "input": [2, 2, 1], "padding_idx": -1)"));
  for (const char* filter :
       {"always", "embedding_bag", "mode=sum|max,!sparse", "dtype!=half", "rows=3,columns=2",
        "bags>=3,bags<4", "padding_idx", "padding_idx=negative", "padding_only_bag,empty_first_bag",
        "bag_length=2,row_uses=2"}) {
    EXPECT_TRUE(when(filter).matches(features)) << filter;
  }
  for (const char* filter : {"embedding", "mode=max", "rows>3", "mode=sum,sparse", "!padding_idx",
                             "invalid", "empty_last_bag"}) {
    EXPECT_FALSE(when(filter).matches(features)) << filter;
  }
}

TEST(Condition, NeverMatchesAFeatureThatTheCaseLacks) {
  EXPECT_FALSE(when("mode!=max").matches(features_for(embedding_case())));
  EXPECT_FALSE(when("bags<9").matches(features_for(embedding_case())));
}

TEST(Condition, SaysTheSameInJsonAndAsAFilter) {
  for (const auto& [json, filter] : std::initializer_list<Example>{
           {R"({"rows": {"at_least": 9, "at_most": 20}, "sparse": true})", "sparse,rows>8,rows<21"},
           {R"({"mode": {"not": "max"}, "dtype": "torch.half"})", "mode!=max,dtype=float16"},
           {R"({"padding_idx": false, "norm_type": [1, "inf"]})",
            "padding_idx=none,norm_type=1|inf"},
           {"{}", "always"}}) {
    EXPECT_EQ(filter_text(when(json)), filter);
  }
}

TEST(Condition, ReadsAsWords) {
  for (const auto& [filter, words] : std::initializer_list<Example>{
           {"mode=sum|mean,sparse,rows>8", "when mode is sum or mean, sparse is on and rows > 8"},
           {"input_rank=0,padding_idx", "when the index is a scalar (0-d) and padding_idx is set"},
           {"!empty_bag", "when no bag is empty"},
           {"invalid=negative_index", "when the input is invalid (negative_index)"},
           {"", "always"}}) {
    EXPECT_EQ(condition_words(when(filter)), words);
  }
}

TEST(Condition, RefusesWhatIsMisspeltOrCannotMatch) {
  for (const Example& example :
       std::initializer_list<Example>{{"colums>3", R"(did you mean "columns"?)"},
                                      {"mode=maxx", R"(did you mean "max"?)"},
                                      {"mode=sum,mode=max", "exclude each other"},
                                      {"rows>3,rows<4", "exclude each other"},
                                      {"rows<0", "no number lies within"},
                                      {R"({"mode": []})", "no value is left"},
                                      {"rows=many", "expected a whole number"}}) {
    EXPECT_TRUE(mentions(complaint_of([&] { when(example.given); }), example.expected));
  }
}

RC_GTEST_PROP(Condition, ReadsBackFromJsonAndFromItsFilter, ()) {
  SplitMix random(*any_seed());
  const Condition condition = random_condition(random);
  RC_LOG() << filter_text(condition);
  RC_ASSERT(when(compact_json(condition_to_json(condition))) == condition);
  RC_ASSERT(when(filter_text(condition)) == condition);
}

RC_GTEST_PROP(Condition, CoversWithoutLosingWhatItMatched, ()) {
  SplitMix random(*any_seed());
  const Condition before = random_condition(random);
  const Features features = features_for(*any_case());
  Condition after = before;
  after.cover(features);
  RC_ASSERT(after.matches(features));
  RC_ASSERT(before.implies(after));
}

TEST(Condition, ImpliesOnlyWiderOnes) {
  EXPECT_TRUE(when("mode=max,rows>9").implies(when("rows>8")));
  EXPECT_FALSE(when("rows>8").implies(when("rows>9")));
  EXPECT_FALSE(when("mode=sum|max").implies(when("mode=max")));
  EXPECT_FALSE(when("always").implies(when("sparse")));
}

}  // namespace bagcheck::test
