#include "ops/lookup/shrinker/shrinker.hpp"
#include "catalog/catalog.hpp"
#include "judge/compare.hpp"
#include "ops/lookup/shrinker/complexity.hpp"
#include "ops/registry.hpp"
#include "tests/unit/checks.hpp"
#include "triage/shrink.hpp"

namespace bagcheck::test {
namespace {

lookup::Lookup lookup_for(const Case& test_case) { return lookup::from_case(test_case); }

/// What is wrong with a case that was made from the original, or "".
std::string flaw_of(const Case& derived, const Case& original) {
  const PreparedCase prepared(derived);
  const std::string text = text_of(derived);
  if (!prepared.features().is(feature::kInvalid, features_for(original)[feature::kInvalid])) {
    return "breaks another rule: " + text;
  }
  if (case_from(text) != derived) return "does not read back: " + text;
  if (!compare(prepared, right_outcome(derived), {}).discrepancies.empty()) {
    return "fails its own oracle: " + text;
  }
  return "";
}

std::string flaw_among_shrinks(const Case& original) {
  const lookup::Complexity limit = complexity_of(lookup_for(original));
  for (const Case& candidate : operator_of(original).shrinks(original)) {
    if (complexity_of(lookup_for(candidate)) >= limit) {
      return "is no simpler: " + text_of(candidate);
    }
    if (std::string flaw = flaw_of(candidate, original); !flaw.empty()) return flaw;
  }
  return "";
}

std::string flaw_among_neighbours(const Case& original) {
  std::string flaws;
  for (const Variation& variation : operator_of(original).variations(original)) {
    flaws += flaw_of(variation.test_case, original);
  }
  for (const std::optional<Case>& lookalike : operator_of(original).lookalikes(original)) {
    if (!lookalike) continue;
    flaws += flaw_of(*lookalike, original);
    if (output_shape(lookup_for(*lookalike)) != output_shape(lookup_for(original))) {
      flaws += "another shape";
    }
  }
  return flaws;
}

/// Directly, as RapidCheck takes an exception in a shrinker for the end of its candidates.
void apply_every_edit(const Case& test_case) {
  const lookup::Lookup original = lookup_for(test_case);
  lookup::Edits edits;
  add_option_edits(original, static_cast<Rule>(features_for(test_case)[feature::kInvalid]), edits);
  if (bounds_of(original)) add_size_edits(original, edits);
  add_value_edits(original, edits);
  for (const lookup::Edit& edit : edits) edit(original);
}

rc::Gen<Case> any_short_case() {
  return rc::gen::suchThat(any_case(), [](const Case& each) { return element_count(each) < 60; });
}

Case shrunk_while(const Case& start, std::string_view filter) {
  const Condition condition = when(filter);
  return shrink(
             start, [&](const Case& each) { return condition.matches(features_for(each)); }, 3000,
             [] { return false; })
      .smallest;
}

}  // namespace

RC_GTEST_PROP(Shrinker, OffersOnlyValidAndSimplerCases, ()) {
  RC_ASSERT(flaw_among_shrinks(*any_short_case()) == "");
}

RC_GTEST_PROP(Shrinker, HasNoEditThatThrows, ()) { apply_every_edit(*any_case()); }

RC_GTEST_PROP(Shrinker, VariationsAndTwinsStandAsTheirCaseDoes, ()) {
  RC_ASSERT(flaw_among_neighbours(*any_case()) == "");
}

TEST(Shrinker, CopesWithEveryNamedCase) {
  for (const Case& named : shipped_cases()) {
    // These measures are those of a plain lookup.
    if (PreparedCase(named).is_optional() || needs_python(named) || named.deterministic) continue;
    SCOPED_TRACE(named.name);
    apply_every_edit(named);
    EXPECT_EQ(flaw_among_neighbours(named), "");
    if (element_count(named) >= 24) continue;
    EXPECT_EQ(flaw_among_shrinks(named), "");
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

TEST(Shrinker, KeepsToItsBudget) {
  int attempts = 0;
  const Case start = bag_case();
  const Shrunk shrunk = shrink(
      start, [&](const Case& /*unused*/) { return ++attempts < 0; }, 5, [] { return false; });
  EXPECT_TRUE(shrunk.smallest == start);
  EXPECT_FALSE(shrunk.is_minimal);
  EXPECT_EQ(attempts, 5);
}

}  // namespace bagcheck::test
