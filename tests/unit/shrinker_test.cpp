#include "catalog/catalog.hpp"
#include "plan/case_stream.hpp"
#include "shrink/edits.hpp"
#include "tests/unit/family_checks.hpp"

namespace bagcheck::test {
namespace {

Case shrunk_while(const Case& start, std::string_view filter) {
  const Condition condition = when(filter);
  return shrink(
             start, [&](const Case& each) { return condition.matches(features_for(each)); }, 3000)
      .smallest;
}

TEST(Edits, GiveCasesThatReadBackAndTestTheSameThing) {
  for (const char* kind :
       {"embedding,call=function,transform=none,!steps",
        "embedding_bag,call=function,transform=none,!steps", "invalid", "steps",
        "op=embedding|embedding_bag,call!=function", "transform=vmap|per_sample_grad",
        "transform=jagged", "transform=jvp|double_backward", "op=index_select",
        "op=sharded_embedding"}) {
    CaseStream stream({.seed = 1, .size = Size::Small, .only = when(kind)});
    for (int left = 5; left > 0;) {
      const Case original = stream.next().back();
      if (element_count(original) > 60) continue;
      ASSERT_EQ(flaw_in_family_of(original), "") << text_of(original);
      --left;
    }
  }
}

TEST(Edits, CopeWithEveryNamedCase) {
  for (const Case& named : shipped_cases()) {
    if (element_count(named) > 60 || table_with_skipped_rows(named) != nullptr) continue;
    EXPECT_EQ(flaw_in_family_of(named), "") << named.name;
  }
}

TEST(Edits, MakeNoHugeTensor) {
  const Case tall = case_from(R"({"op": "embedding", "input": {"shape": [60000], "fill": 0},
                                   "weight": {"shape": [60000, 1], "fill": 1}})");
  for (const Edit& trade : size_trades(tall))
    EXPECT_LT(element_count(Editor(tall).edited(trade).value_or(tall)), 1 << 20);
}

TEST(Edits, AnExceptionSurfaces) {
  EXPECT_THROW(Editor(bag_case()).edited([](Case& each) { each.steps.at(3) = {}; }), EditError);
}

TEST(Axes, IndicesAndOffsetsFollowACut) {
  const Case whole =
      bag_case(R"("padding_idx": -1, "offsets": [0, 1, 3], "include_last_offset": true)");
  EXPECT_EQ(taken(whole, {Axis::Rows, 3}, {0, 2}),
            bag_case(R"("input": [0, 1, 1], "weight": [[1, 2], [5, 6]], "padding_idx": -1,
                        "offsets": [0, 1, 3], "include_last_offset": true)"));
  EXPECT_EQ(taken(whole, {Axis::Positions, 3}, {1, 2}),
            bag_case(R"("input": [2, 1], "padding_idx": -1, "offsets": [0, 0, 2],
                        "include_last_offset": true)"));
  EXPECT_EQ(taken(whole, {Axis::Bags, 2}, {1}),
            bag_case(R"("padding_idx": -1, "offsets": [0, 3], "include_last_offset": true)"));
}

RC_GTEST_PROP(Lookalikes, HaveTheShapesOfTheirCase, ()) {
  const Case original = *any_valid_case();
  for (const std::optional<Case>& other : operator_of(original).lookalikes(original)) {
    if (!other) continue;
    RC_ASSERT(case_from(text_of(*other)) == *other);
    RC_ASSERT(oracle_for(*other).results.at(0).shape == oracle_for(original).results.at(0).shape);
  }
}

RC_GTEST_PROP(Shrinker, TakesAnyCaseToThePlainest, ()) {
  const Case plainest = shrunk_while(*any_valid_case(), "always");
  RC_ASSERT(
      when("rows=1,columns=1,indices=1,dtype=float32,!backward").matches(features_for(plainest)));
}

TEST(Shrinker, LandsOnAThreshold) {
  const Case large =
      bag_case(R"("input": {"shape": [1500], "fill": "integers"}, "offsets": [0, 3, 1400],
      "weight": {"shape": [10, 3], "fill": "normal", "dtype": "half"}, "mode": "mean", "sparse": true)");
  EXPECT_EQ(text_of(shrunk_while(large, "bag_length>1000,mode=mean")),
            R"({"op":"embedding_bag","input":{"shape":[1001],"fill":0},)"
            R"("weight":{"values":[[1]],"requires_grad":false},"offsets":[0],"mode":"mean"})");
}

TEST(Shrinker, NeedsNoCodeOfAnOperatorThatDeclaresItsAxes) {
  EXPECT_EQ(
      text_of(smallest_case_with(index_select::spec(), "columns>2,!invalid")),
      R"({"op":"index_select","input":{"values":[[1,2,3]],"requires_grad":false},"dim":0,"index":[0]})");
}

TEST(Shrinker, KeepsToItsBudget) {
  int attempts = 0;
  const Case start = bag_case();
  const Shrunk shrunk = shrink(start, [&](const Case& /*unused*/) { return ++attempts < 0; }, 5);
  EXPECT_TRUE(shrunk.smallest == start);
  EXPECT_FALSE(shrunk.is_minimal);
  EXPECT_EQ(attempts, 5);
}

}  // namespace
}  // namespace bagcheck::test
