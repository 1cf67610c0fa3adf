#include <nlohmann/json.hpp>
#include "gate/draft.hpp"

#include "support/split_mix.hpp"
#include "tests/helpers/fake_backend.hpp"
#include "tests/unit/checks.hpp"
#include "tests/unit/findings.hpp"

namespace bagcheck::test {
namespace {

std::vector<Expectation> max_is_known() {
  return expectations_from(R"([{"when": "mode=max", "kind": "wrong-output", "reason": "known",
      "witness": {"op": "embedding_bag", "input": [[0]], "weight": [[1]], "mode": "max"}}])");
}

/// As `expect` writes them and a profile reads them.
std::vector<Expectation> drafts_for(const Report& report) {
  return expectations_from(
      pretty_json(expectations_to_json(draft_expectations(report, report.backends.at(0)))));
}

}  // namespace

TEST(ExpectedFailures, PassUnlessTheRunIsStrict) {
  FakeBackend backend{{planted(Kind::WrongOutput, "mode=max")}};
  backend.profile.expectations = max_is_known();
  const Report report = backend.run(200);
  EXPECT_EQ(report.verdict, Verdict::Pass);
  EXPECT_GT(report.backends[0].counts[Grade::Expected], 0);
  EXPECT_EQ(report.backends[0].findings.at(0).reason, "known");
  backend.options.strict = true;
  EXPECT_EQ(backend.run(200).verdict, Verdict::Fail);
}

TEST(ExpectedFailures, AStaleEntryFailsTheRunUnlessItShipsWithBagcheck) {
  FakeBackend backend;
  backend.profile.expectations = max_is_known();
  for (const bool shipped : {false, true}) {
    backend.profile.expectations[0].shipped = shipped;
    const Report report = backend.run(20);
    EXPECT_EQ(report.verdict, shipped ? Verdict::Pass : Verdict::Fail);
    EXPECT_EQ(report.backends[0].stale.at(0).place, "file.json: at [0]");
  }
}

TEST(ExpectedFailures, ShrinkingDoesNotCrossIntoOne) {
  // Every case with one row fails too, so a plain shrinker would end among the known ones.
  FakeBackend backend{{planted(Kind::WrongOutput, "embedding,rows=1"),
                       planted(Kind::WrongOutput, "embedding,rows>1,sparse")}};
  backend.profile.expectations =
      expectations_from(R"([{"when": "rows=1", "kind": "wrong-output", "reason": "known"}])");
  const Report report = backend.run(400);
  EXPECT_EQ(blocking_ids(report), Ids{"embedding/wrong-output/output/sparse"});
  EXPECT_EQ(report.backends[0].findings.at(0).features[feature::kRows], 2);
}

TEST(ExpectedFailures, DraftsExcuseTheFindingsAndNoOthers) {
  FakeBackend backend{{planted(Kind::WrongGradient, "mode=mean,sparse"),
                       planted(Kind::UnexpectedError, "embedding,rows>20")}};
  backend.profile.expectations = drafts_for(backend.run(400));
  EXPECT_EQ(backend.run(400, 1).verdict, Verdict::Pass);
  backend.faults.push_back(planted(Kind::WrongGradient, "mode=max"));
  EXPECT_EQ(blocking_ids(backend.run(400)), Ids{"embedding_bag/wrong-gradient/weight/mode=max"});
}

TEST(ExpectedFailures, ADraftDoesNotExcuseASecondFaultUnderItsCondition) {
  FakeBackend backend{{loses_max_gradient(1)}};
  backend.profile.expectations = drafts_for(backend.run(600));
  for (const std::uint64_t seed : {0, 1, 2})
    EXPECT_EQ(backend.run(600, seed).verdict, Verdict::Pass);
  const Report known = backend.run(600);
  EXPECT_GT(known.backends[0].expectations.at(0).excused, 0);
  EXPECT_GT(known.backends[0].expectations.at(0).passing, 0);

  backend.faults.push_back(loses_max_gradient(2));
  const Report both = backend.run(600);
  EXPECT_EQ(blocking_ids(both), Ids{"embedding_bag/wrong-gradient/weight/mode=max+changed"});
  // Drafting again accepts it.
  std::ranges::move(drafts_for(both), std::back_inserter(backend.profile.expectations));
  EXPECT_EQ(backend.run(600).verdict, Verdict::Pass);
}

TEST(ExpectedFailures, ADraftOfOneExactSizeExcusesNoOther) {
  FakeBackend backend{{planted(Kind::WrongOutput, "embedding_bag,columns=7")}};
  backend.profile.expectations = drafts_for(backend.run(600));
  EXPECT_EQ(backend.profile.expectations.at(0).when, when("embedding_bag,columns=7"));
}

TEST(ExpectedFailures, ADraftOfAFlakyFaultExcusesNoCertainOne) {
  SplitMix random(0);
  FakeBackend backend{{by_chance(0.1, random, planted(Kind::WrongOutput, "mode=max"))}};
  backend.profile.expectations = drafts_for(backend.run(600));
  EXPECT_EQ(backend.run(600).verdict, Verdict::Pass);
  backend.faults.push_back(planted(Kind::WrongOutput, "mode=max,dtype=float16"));
  EXPECT_EQ(backend.run(600).verdict, Verdict::Fail);
}

}  // namespace bagcheck::test
