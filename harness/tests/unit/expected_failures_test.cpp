#include "judge/gate.hpp"
#include "tests/support/fake_backend.hpp"
#include "tests/unit/checks.hpp"
#include "tests/unit/findings.hpp"

namespace bagcheck::test {
namespace {

std::vector<Expectation> max_is_known() {
  return expectations_from(R"([{"when": "mode=max", "kind": "wrong-output", "reason": "known",
      "witness": {"op": "embedding_bag", "input": [[0]], "weight": [[1]], "mode": "max"}}])");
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
  EXPECT_EQ(blocking_ids(report), Ids{"embedding/wrong-output/output/sparse,rows>1"});
}

TEST(ExpectedFailures, DraftsExcuseTheFindingsAndNoOthers) {
  FakeBackend backend{{planted(Kind::WrongGradient, "mode=mean,sparse"),
                       planted(Kind::UnexpectedError, "embedding,rows>20")}};
  backend.profile.expectations = draft_expectations(backend.run(400).backends[0]);
  EXPECT_EQ(backend.run(400, 1).verdict, Verdict::Pass);
  backend.faults.push_back(planted(Kind::WrongGradient, "mode=max"));
  EXPECT_EQ(blocking_ids(backend.run(400)), Ids{"embedding_bag/wrong-gradient/weight/mode=max"});
}

}  // namespace bagcheck::test
