#include <cmath>
#include <numeric>
#include "tests/helpers/fake_backend.hpp"

#include "gate/draft.hpp"
#include "support/split_mix.hpp"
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

Report run_after(FakeBackend& main, FakeBackend& pull_request, std::uint64_t seed = 0) {
  const Report baseline = report_from(text_of(main.run(600)));
  RunPlan plan = FakeBackend::small_plan(600, seed);
  plan.baseline = &baseline;
  return report_from(text_of(pull_request.run(plan)));
}

Report run_after(std::vector<Fault> main, std::vector<Fault> pull_request) {
  FakeBackend before{std::move(main)};
  FakeBackend after{std::move(pull_request)};
  return run_after(before, after);
}

Fault adds_to_max(double amount) {
  return bending({}, "mode=max", [amount](double value) { return value + amount; });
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
  EXPECT_EQ(blocking_ids(report), Ids{"embedding_bag/wrong-output/output/mode=sum,sparse"});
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

TEST(Baseline, ASecondFaultWithinAKnownFindingIsNewAndShownByItsOwnCase) {
  const Report report =
      run_after({loses_max_gradient(1)}, {loses_max_gradient(1), loses_max_gradient(2)});
  ASSERT_EQ(blocking_ids(report), Ids{"embedding_bag/wrong-gradient/weight/mode=max+changed"});
  const Finding& change = report.backends[0].findings[0];
  const RunPlan its_case{{.source = Source::Named}, {change.example}};
  EXPECT_EQ(FakeBackend{{loses_max_gradient(2)}}.run(its_case).verdict, Verdict::Fail);
  EXPECT_TRUE(change.evidence.tensors.at(0).elements.at(0).differs);
  EXPECT_EQ(report.backends[0].findings.at(1).is_new, false);
}

TEST(Baseline, AnotherWrongValueOrTensorIsNew) {
  EXPECT_EQ(run_after({adds_to_max(1)}, {adds_to_max(1)}).verdict, Verdict::Pass);
  EXPECT_EQ(run_after({adds_to_max(1)}, {adds_to_max(2)}).verdict, Verdict::Fail);
  EXPECT_EQ(run_after({adds_to_max(1)}, {adds_to_max(1), planted(Kind::WrongGradient, "mode=max")})
                .verdict,
            Verdict::Fail);
}

TEST(Baseline, AWrongValueThatMovesByRoundingIsNotNew) {
  const auto tripled = [](double factor) {
    return bending({}, "dtype=float32", [factor](double value) { return 3 * value * factor; });
  };
  EXPECT_EQ(run_after({tripled(1)}, {tripled(1 + 0x1p-23)}).verdict, Verdict::Pass);
  EXPECT_EQ(run_after({tripled(1)}, {tripled(1 + 0x1p-12)}).verdict, Verdict::Fail);
}

TEST(Baseline, FaultsThatVaryOrStrikeByChanceAreMatchedByFinding) {
  SplitMix random(0);
  const Fault garbage =
      bending({}, "mode=max", [&](double /*value*/) { return random.fraction(); });
  const Report varying = run_after({garbage}, {garbage});
  EXPECT_EQ(varying.verdict, Verdict::Pass);
  EXPECT_FALSE(varying.backends[0].findings.at(0).stable);
  for (const double probability : {0.1, 0.5, 0.9, 0.97}) {
    const Fault chance = by_chance(probability, random, adds_to_max(1));
    EXPECT_EQ(run_after({chance}, {chance}).verdict, Verdict::Pass) << probability;
  }
}

TEST(Baseline, NeitherAFlakyNorACertainFaultHidesTheOther) {
  SplitMix random(0);
  const Fault chance = by_chance(0.1, random, planted(Kind::WrongGradient, "mode=max"));
  EXPECT_EQ(run_after({chance}, {chance, loses_max_gradient(1)}).verdict, Verdict::Fail);
  EXPECT_EQ(run_after({loses_max_gradient(1)}, {loses_max_gradient(1), chance}).verdict,
            Verdict::Fail);
}

TEST(Baseline, ACrashOfSomeCasesDoesNotKeepTheOthersFromBeingJudged) {
  const Fault crash = [](const FakeCall& call, Outcome& outcome) {
    // No feature tells these from the rest.
    const std::vector<double>& indices = call.test_case.tensor(0)->values();
    if (std::fmod(std::reduce(indices.begin(), indices.end()), 2) == 0) spoil(outcome, Kind::Crash);
  };
  const Fault late = bending({}, "mode=max,dtype=float16,padding_idx,bags>2",
                             [](double value) { return value + 64; });
  EXPECT_EQ(run_after({crash}, {crash}).verdict, Verdict::Pass);
  EXPECT_EQ(run_after({crash}, {crash, late}).verdict, Verdict::Fail);
}

TEST(Baseline, AFaultWhoseValuesVaryDoesNotHideItsSpread) {
  SplitMix random(0);
  const Fault garbage = [&](const FakeCall& call, Outcome& outcome) {
    if (call.features[feature::kIndices] % 2 == 0) return;
    bending({}, "mode=max", [&](double /*value*/) { return random.fraction(); })(call, outcome);
  };
  EXPECT_EQ(run_after({garbage}, {garbage}).verdict, Verdict::Pass);
  EXPECT_EQ(run_after({garbage}, {garbage, adds_to_max(64)}).verdict, Verdict::Fail);
}

TEST(Baseline, AnErrorThatBecomesAnIllegalAccessIsNew) {
  const auto raising = [](const char* message) -> Fault {
    return [message](const FakeCall& call, Outcome& outcome) {
      if (call.features.has(feature::kSparse) && !call.features.has(feature::kInvalid))
        outcome = {Status::Raised, Phase::Forward, message};
    };
  };
  EXPECT_EQ(run_after({raising("no kernel")}, {raising("an illegal memory access")}).verdict,
            Verdict::Fail);
}

TEST(Baseline, TheExcusedPartOfAFailureIsComparedToo) {
  const auto scaled = [](double factor) {
    return bending({Role::Gradient, "weight"}, "mode=max",
                   [factor](double value) { return factor * value; });
  };
  FakeBackend main{{adds_to_max(64), scaled(2)}};
  main.profile.expectations =
      expectations_from(R"([{"when": "mode=max", "kind": "wrong-gradient", "reason": "known"}])");
  FakeBackend fixed{{scaled(2)}, {}, main.profile};
  FakeBackend worse{{adds_to_max(64), scaled(3)}, {}, main.profile};
  EXPECT_EQ(run_after(main, fixed).verdict, Verdict::Pass);
  EXPECT_EQ(run_after(main, worse).verdict, Verdict::Fail);
}

TEST(Baseline, OnlyANewExpectationExcusesAChange) {
  FakeBackend main{{loses_max_gradient(1)}};
  FakeBackend pull_request{{loses_max_gradient(1), loses_max_gradient(2)}};
  pull_request.profile.expectations =
      expectations_from(R"([{"when": "mode=max", "kind": "wrong-gradient", "reason": "known"}])");
  EXPECT_EQ(run_after(main, pull_request).verdict, Verdict::Pass);
  main.profile = pull_request.profile;
  EXPECT_EQ(run_after(main, main).verdict, Verdict::Pass);
  const Report changed = run_after(main, pull_request);
  EXPECT_EQ(changed.verdict, Verdict::Fail);
  pull_request.profile.expectations.push_back(
      draft_expectations(changed, changed.backends[0]).at(0));
  EXPECT_EQ(run_after(main, pull_request).verdict, Verdict::Pass);
}

TEST(Baseline, ANarrowerFilterLosesNoCoverage) {
  FakeBackend backend;
  backend.profile.capabilities.unsupported = {when("mode=sum,dtype=float64")};
  const Report baseline = backend.run(300);
  RunPlan plan = FakeBackend::small_plan(50);
  plan.selection.only = when("embedding_bag,mode=max");
  plan.baseline = &baseline;
  plan.coverage_rules.chosen_selection = true;
  EXPECT_EQ(backend.run(plan).verdict, Verdict::Pass);
  backend.profile.capabilities.unsupported = {when("mode=sum")};
  EXPECT_TRUE(mentions(backend.run(plan).backends[0].lost_coverage.at(0), "ran: mode=sum"));
}

TEST(Baseline, ANewFindingShowsACaseWithoutTheOldBug) {
  const Fault old_bug = planted(Kind::WrongOutput, "mode=sum");
  const Report report =
      run_after({old_bug}, {old_bug, planted(Kind::WrongGradient, "embedding_bag")});
  ASSERT_EQ(report.verdict, Verdict::Fail);
  const Finding& shown = report.backends[0].findings[0];
  EXPECT_EQ(shown.symptom.kind, Kind::WrongGradient);
  EXPECT_EQ(FakeBackend{{old_bug}}.run({{.source = Source::Named}, {shown.example}}).verdict,
            Verdict::Pass);
}

TEST(Baseline, WhatTheProfileNowExcludesIsLostAndNotFixed) {
  FakeBackend main{{adds_to_max(1)}};
  FakeBackend pull_request{{adds_to_max(1)}};
  pull_request.profile.capabilities.unsupported = {when("embedding_bag")};
  for (const std::uint64_t seed : {0, 1}) {
    const Report report = run_after(main, pull_request, seed);
    EXPECT_EQ(report.verdict, Verdict::Fail);
    EXPECT_TRUE(mentions(report.backends[0].lost_coverage.at(0), "op=embedding_bag"));
    EXPECT_TRUE(report.backends[0].fixed.empty());
    EXPECT_EQ(run_after(pull_request, pull_request, seed).verdict, Verdict::Pass);
  }
  pull_request.profile.name = "other";
  const Report other = run_after(main, pull_request);
  EXPECT_EQ(other.verdict, Verdict::Pass);
  EXPECT_TRUE(mentions(other.backends[0].notices.at(0), "of another backend"));
}

}  // namespace bagcheck::test
