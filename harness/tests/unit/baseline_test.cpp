#include "tests/support/fake_backend.hpp"
#include "tests/unit/checks.hpp"
#include "tests/unit/findings.hpp"

namespace bagcheck::test {
namespace {

/// With a baseline of seed 0 in which max was wrong and mean fell back.
Report run_against_baseline(std::vector<Fault> faults, std::uint64_t seed) {
  static const Report baseline = report_from(text_of(FakeBackend{
      {planted(Kind::WrongOutput, "mode=max"),
       planted(Kind::Fallback, "mode=mean")}}.run(300)));
  RunPlan plan = FakeBackend::small_plan(300, seed);
  plan.baseline = &baseline;
  return FakeBackend{std::move(faults)}.run(plan);
}

}  // namespace

TEST(Baseline, KnownFindingsPassWithAnySeed) {
  for (const std::uint64_t seed : {0, 1}) {
    const Report report = run_against_baseline({planted(Kind::WrongOutput, "mode=max")}, seed);
    EXPECT_EQ(report.verdict, Verdict::Pass);
    EXPECT_EQ(report.backends[0].findings.at(0).is_new, false);
    EXPECT_TRUE(report.backends[0].fixed.empty());
  }
}

TEST(Baseline, ASecondCauseOfAKnownSymptomIsNew) {
  const Report report = run_against_baseline(
      {planted(Kind::WrongOutput, "mode=max"), planted(Kind::WrongOutput, "mode=sum,sparse")}, 0);
  EXPECT_EQ(report.verdict, Verdict::Fail);
  // The trigger takes in max, where every case fails.
  EXPECT_EQ(blocking_ids(report), Ids{"embedding_bag/wrong-output/output/mode!=mean,sparse"});
}

TEST(Baseline, AFixIsNotedAndAPartialOneIsNoRegression) {
  EXPECT_EQ(run_against_baseline({}, 0).backends[0].fixed,
            std::vector<std::string>{"embedding_bag/wrong-output/output/mode=max"});
  const Report partial =
      run_against_baseline({planted(Kind::WrongOutput, "mode=max,dtype=float16")}, 0);
  EXPECT_EQ(partial.verdict, Verdict::Pass);
  EXPECT_TRUE(partial.backends[0].fixed.empty());
}

TEST(Baseline, ALostKernelFailsTheRun) {
  EXPECT_EQ(run_against_baseline({planted(Kind::Fallback, "mode=mean")}, 0).verdict, Verdict::Pass);
  const Report report = run_against_baseline({planted(Kind::Fallback, "mode=mean|sum")}, 0);
  EXPECT_EQ(report.verdict, Verdict::Fail);
  EXPECT_EQ(report.backends[0].lost_kernels.at(0).words(),
            "embedding_bag forward falls back when mode is sum");
}

}  // namespace bagcheck::test
