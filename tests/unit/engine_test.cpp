#include "support/errors.hpp"
#include "support/split_mix.hpp"
#include "tests/helpers/fake_backend.hpp"
#include "tests/unit/checks.hpp"
#include "tests/unit/findings.hpp"

namespace bagcheck::test {

TEST(Engine, PassesARightBackendAndCountsEveryCase) {
  FakeBackend backend;
  backend.profile.capabilities.unsupported = {when("dtype=float64")};
  const Report report = backend.run(1500);
  const Counts& counts = report.backends.at(0).counts;
  EXPECT_EQ(report.verdict, Verdict::Pass);
  EXPECT_EQ(counts.total(), 1500);
  EXPECT_GT(counts[Grade::Passed], 1000);
  EXPECT_GT(counts[Grade::Unsupported], 200);
}

TEST(Engine, OneCauseIsOneFindingWithAMinimalCase) {
  const Report report = FakeBackend{{planted(Kind::WrongGradient, "mode=mean,sparse")}}.run(600);
  EXPECT_EQ(report.verdict, Verdict::Fail);
  ASSERT_EQ(blocking_ids(report), Ids{"embedding_bag/wrong-gradient/weight/mode=mean,sparse"});
  const Finding& finding = report.backends[0].findings[0];
  EXPECT_GT(finding.count, 10);
  EXPECT_EQ(finding.count, report.backends[0].counts[Grade::Failed]);
  EXPECT_EQ(
      text_of(finding.example),
      R"({"op":"embedding_bag","input":[0],"weight":[[1]],"offsets":[0],"mode":"mean","sparse":true})");
}

TEST(Engine, TwoCausesOfOneSymptomAreTwoFindings) {
  FakeBackend backend{{planted(Kind::WrongOutput, "mode=max"),
                       planted(Kind::WrongOutput, "mode=sum,dtype=float16")}};
  // The second trigger takes in max, where every case fails.
  EXPECT_EQ(blocking_ids(backend.run(600)),
            (Ids{"embedding_bag/wrong-output/output/mode=max",
                 "embedding_bag/wrong-output/output/mode!=mean,dtype=float16"}));
}

TEST(Engine, ASizeDependentFaultLandsOnItsThreshold) {
  for (const std::string trigger : {"columns>37", "rows>20", "bag_length>100"}) {
    FakeBackend backend{{planted(Kind::WrongOutput, "embedding_bag," + trigger)}};
    EXPECT_EQ(blocking_ids(backend.run(300)), Ids{"embedding_bag/wrong-output/output/" + trigger});
  }
}

TEST(Engine, ATriggerNamesTheUseOfThePaddingRowOnlyIfTheFaultNeedsIt) {
  for (const std::string trigger : {"padding_idx", "padding_used"}) {
    FakeBackend backend{{planted(Kind::Hang, "embedding_bag," + trigger)}};
    const Report report = backend.run(300);
    ASSERT_EQ(blocking_ids(report), Ids{"embedding_bag/hang/-/" + trigger});
    // Each hang that runs costs a whole timeout.
    const Finding& finding = report.backends[0].findings[0];
    EXPECT_EQ(finding.count - finding.not_run, 1);
  }
}

TEST(Engine, ProgressNamesAFindingAsSoonAsItIsShrunk) {
  RunPlan plan = FakeBackend::small_plan(300);
  std::vector<Progress> shown;
  plan.on_progress = [&](const Progress& progress) { shown.push_back(progress); };
  FakeBackend{{planted(Kind::WrongOutput, "mode=max")}}.run(plan);
  const auto first = std::ranges::find(shown, "found embedding_bag: wrong-output when mode is max",
                                       &Progress::activity);
  ASSERT_NE(first, shown.end());
  EXPECT_LT(first->cases, 100);
}

TEST(Engine, AFaultThatNeedsManyBagsIsOneFinding) {
  FakeBackend backend{{planted(Kind::WrongOutput, "bags>4")}};
  EXPECT_EQ(blocking_ids(backend.run(300)), Ids{"embedding_bag/wrong-output/output/bags>4"});
}

TEST(Engine, AnAcceptedInvalidInputIsNamedByItsRule) {
  FakeBackend backend{{planted(Kind::MissingError, "embedding,invalid=negative_index")}};
  EXPECT_EQ(blocking_ids(backend.run(600)),
            Ids{"embedding/missing-error/-/invalid=negative_index"});
}

TEST(Engine, GivesTheSameReportEveryTimeAndWithMoreJobs) {
  FakeBackend backend{
      {planted(Kind::WrongOutput, "padding_used"), planted(Kind::Fallback, "sparse")}};
  const std::string first = text_of(backend.run(300));
  EXPECT_EQ(text_of(backend.run(300)), first);
  backend.options.jobs = 2;
  EXPECT_EQ(text_of(backend.run(300)), first);
}

TEST(Engine, AFailureThatDoesNotRepeatIsFlaky) {
  SplitMix random(0);
  FakeBackend backend{{[&](const FakeCall& call, Outcome& outcome) {
    if (call.features.is(feature::kMode, Mode::Max) && random.chance(0.1)) {
      spoil(outcome, Kind::WrongOutput);
    }
  }}};
  EXPECT_EQ(blocking_ids(backend.run(600)), Ids{"embedding_bag/flaky/output/always"});
}

TEST(Engine, AFaultThatNeedsAnEarlierCallCarriesIt) {
  // A cache of results whose key lacks the table's contents.
  const Fault stale = [](const FakeCall& call, Outcome& outcome) {
    const std::optional<Case>& previous = call.worker.previous;
    if (previous && previous->signature == call.test_case.signature &&
        previous->arguments[0] == call.test_case.arguments[0] &&
        previous->tensor(1)->shape() == call.test_case.tensor(1)->shape() &&
        *previous->tensor(1) != *call.test_case.tensor(1) &&
        call.features.is(feature::kOp, OpName::EmbeddingBag)) {
      spoil(outcome, Kind::WrongOutput);
    }
  };
  FakeBackend backend{{stale}};
  const Report report = backend.run(2000);
  ASSERT_EQ(blocking_ids(report), Ids{"embedding_bag/wrong-output/output/always"});
  Case example = report.backends[0].findings[0].example;
  EXPECT_EQ(example.after.size(), 1U);

  EXPECT_EQ(backend.run({{.source = Source::Named}, {example}}).verdict, Verdict::Fail);
  example.after.clear();
  EXPECT_EQ(backend.run({{.source = Source::Named}, {example}}).verdict, Verdict::Pass);
}

TEST(Engine, CasesAfterARefusalThatPoisonsTheDeviceAreNotBlamed) {
  FakeBackend backend{{[](const FakeCall& call, Outcome& outcome) {
    call.worker.poisoned |= call.features.is(feature::kInvalid, Rule::IndexTooLarge);
    if (call.worker.poisoned) spoil(outcome, Kind::UnexpectedError);
  }}};
  RunPlan plan = FakeBackend::small_plan(600);
  plan.selection.only = when("op=embedding_bag|embedding");
  const Report report = backend.run(plan);
  EXPECT_EQ(blocking_ids(report), Ids());
  const auto rule = static_cast<std::size_t>(Rule::IndexTooLarge);
  const Counts& refusals = report.backends[0].matrix[feature::kInvalid.position][rule];
  // At least each mode and each dtype.
  EXPECT_GT(refusals[Grade::Passed], 8);
  EXPECT_GT(refusals[Grade::Unspecified], 0);
}

TEST(Engine, AClassOfCrashesOrHangsCostsFewWorkers) {
  for (const Kind kind : {Kind::Crash, Kind::Hang}) {
    FakeBackend backend{{planted(kind, "embedding_bag,mode=mean")}};
    const Report report = backend.run(1500);
    ASSERT_EQ(blocking_ids(report),
              Ids{"embedding_bag/" + std::string(name_of(kind)) + "/-/mode=mean"});
    const Finding& finding = report.backends[0].findings[0];
    EXPECT_EQ(report.backends[0].counts.total(), 1500);
    EXPECT_GT(finding.not_run, 200);
    // Up to 60 for the trigger, and 12 each on valid and invalid input. The rest are for shrinking.
    EXPECT_LT(backend.deaths, 60 + 2 * 12 + 40);
    EXPECT_EQ(finding.log, kind == Kind::Crash ? "last words" : "");
  }
}

TEST(Engine, DeathsByChanceCostABoundedNumberOfWorkers) {
  for (const Kind kind : {Kind::Crash, Kind::Hang}) {
    SplitMix random(0);
    FakeBackend backend{{by_chance(0.25, random, planted(kind, "embedding_bag"))}};
    const Report report = backend.run(4000);
    ASSERT_EQ(blocking_ids(report), Ids{"embedding_bag/flaky/-/always"});
    EXPECT_GT(report.backends[0].findings[0].not_run, 1000);
    // Shrinking a hang stops after 60 of them. How many it needs is luck: 5 to 82 on 16 seeds.
    EXPECT_LT(backend.deaths, kind == Kind::Hang ? 100 : 700);
  }
}

TEST(Engine, ABackendThatFailsEverythingGetsAShortList) {
  const Report report = FakeBackend{{planted(Kind::UnexpectedError, "always")}}.run(1000);
  EXPECT_EQ(blocking_ids(report), (Ids{"embedding/unexpected-error/forward/always",
                                       "embedding_bag/unexpected-error/forward/always"}));
}

TEST(Engine, FindingsStayBoundedWhereFailuresHaveNoCommonCause) {
  FakeBackend backend{{[](const FakeCall& call, Outcome& outcome) {
    if (SplitMix(cell_of(call.features)).chance(0.3)) spoil(outcome, Kind::WrongOutput);
  }}};
  backend.profile.shrink_attempts = 10;
  const Report report = backend.run(1800);
  EXPECT_GT(report.backends[0].counts[Grade::Failed], 300);
  EXPECT_LE(report.backends[0].findings.size(), 48U);
}

TEST(Engine, FailFastStopsAtTheFirstFinding) {
  RunPlan plan = FakeBackend::small_plan(1000);
  plan.fail_fast = true;
  const Report report = FakeBackend{{planted(Kind::WrongOutput, "mode=max")}}.run(plan);
  EXPECT_EQ(report.verdict, Verdict::Fail);
  EXPECT_FALSE(report.complete);
  EXPECT_EQ(report.backends[0].counts[Grade::Failed], 1);
}

TEST(Engine, TheOracleJudgesAloneWhereTheReferenceIsWrongOrLost) {
  RunPlan known_bug = FakeBackend::small_plan(20);
  known_bug.selection.only = when("embedding,input_rank=0,sparse,padding_idx,backward,!invalid");
  const Report deviating =
      FakeBackend{{}, {planted(Kind::UnexpectedError, "always")}}.run(known_bug);
  EXPECT_EQ(deviating.verdict, Verdict::Pass);
  EXPECT_GT(deviating.backends[0].cpu_deviations, 0);

  const Fault is_lost = [](const FakeCall& /*call*/, Outcome& /*outcome*/) {
    throw RunError("cannot fork");
  };
  const Report alone = FakeBackend{{planted(Kind::WrongOutput, "mode=max")}, {is_lost}}.run(200);
  EXPECT_EQ(blocking_ids(alone), Ids{"embedding_bag/wrong-output/output/mode=max"});
  EXPECT_TRUE(mentions(alone.backends[0].notices.at(0), "the oracle judged alone"));
}

TEST(Engine, AKilledReferenceDoesNotMakeAKnownCpuBugTheBackends) {
  RunPlan known_bug = FakeBackend::small_plan(20);
  known_bug.selection.only = when("embedding,input_rank=0,sparse,padding_idx,backward,!invalid");
  bool was_killed = false;
  const Fault raises = [](const FakeCall& /*call*/, Outcome& outcome) {
    outcome = {Status::Raised, Phase::Backward, "too many indices"};
  };
  const Fault killed_once = [&](const FakeCall& /*call*/, Outcome& outcome) {
    if (!std::exchange(was_killed, true)) spoil(outcome, Kind::Crash);
  };
  const Report report = FakeBackend{{raises}, {raises, killed_once}}.run(known_bug);
  EXPECT_TRUE(was_killed);
  EXPECT_EQ(blocking_ids(report), Ids{});
}

TEST(Engine, ARunThatLosesItsRunnerOrJudgesNothingNeverPasses) {
  const Report lost = FakeBackend{{[](const FakeCall& call, Outcome& /*outcome*/) {
                        if (call.features[feature::kColumns] > 100) throw RunError("cannot fork");
                      }}}.run(1000);
  EXPECT_EQ(lost.verdict, Verdict::Error);
  EXPECT_FALSE(lost.complete);
  EXPECT_TRUE(mentions(lost.error, "cannot fork"));

  FakeBackend idle;
  idle.profile.capabilities.unsupported = {when("always")};
  EXPECT_EQ(idle.run(20).verdict, Verdict::Error);
}

}  // namespace bagcheck::test
