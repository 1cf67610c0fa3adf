#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "gate/changes.hpp"
#include "gate/draft.hpp"
#include "gate/merge.hpp"
#include "golden/check.hpp"
#include "golden/record.hpp"
#include "tests/helpers/fake_backend.hpp"
#include "tests/unit/checks.hpp"
#include "tests/unit/findings.hpp"

// A known bug that does not always show, in each gate: alone it passes, and it hides no other.
namespace bagcheck::test {
namespace {

RunPlan mean_plan(std::uint64_t seed = 0) {
  RunPlan plan = FakeBackend::small_plan(120, seed);
  plan.selection.only = when("embedding_bag,columns<9,bag_length<9");
  return plan;
}

Fault adds(double amount, std::string_view filter) {
  return bending({}, filter, [amount](double value) { return value + amount; });
}

/// Those of a main branch with one known bug.
class Gates {
 public:
  explicit Gates(Fault known) : known_(std::move(known)) {
    FakeBackend main{{known_}};
    baseline_ = report_from(text_of(main.run(mean_plan())));
    drafts_ = expectations_from(
        pretty_json(expectations_to_json(draft_expectations(baseline_, baseline_.backends[0]))));
    Session session({main.profile}, main.factory(), main.options);
    golden_ = golden::record(session, mean_plan(), {}).file;
  }

  const Report& baseline() const { return baseline_; }

  Report against_baseline(const Fault& added, RunPlan plan = mean_plan()) const {
    plan.baseline = &baseline_;
    plan.coverage_rules.chosen_selection = true;
    return FakeBackend{{known_, added}}.run(plan);
  }

  /// The names of those that fail.
  std::string failing_with(const Fault& added) const {
    FakeBackend plain{{known_, added}};
    FakeBackend expecting{{known_, added}};
    expecting.profile.expectations = drafts_;
    Session session({plain.profile}, plain.factory(), plain.options);
    std::string names;
    for (const auto& [name, report] : {std::pair("baseline ", against_baseline(added)),
                                       {"shards ", merged_shards(plain)},
                                       {"expectations ", expecting.run(mean_plan())},
                                       {"golden ", golden::check(session, golden_, {})}}) {
      if (report.verdict != Verdict::Pass) names += name;
    }
    return names;
  }

 private:
  /// They run without the baseline, so the gate cannot run a case again.
  Report merged_shards(FakeBackend& backend) const {
    std::vector<ReportFile> shards;
    for (const std::int64_t index : {1, 2}) {
      RunPlan plan = mean_plan();
      plan.selection.shard = {index, 2};
      shards.push_back({"", report_from(text_of(backend.run(plan)))});
    }
    Report whole = merge_shards(shards);
    apply_baseline(baseline_, whole, {});
    conclude(whole);
    return whole;
  }

  Fault known_;
  Report baseline_;
  std::vector<Expectation> drafts_;
  golden::File golden_;
};

constexpr std::string_view kAllGates = "baseline shards expectations golden ";

void nothing(const FakeCall& /*call*/, Outcome& /*outcome*/) {}

class FlakyGate : public ::testing::TestWithParam<double> {};

TEST(FlakyGate, RunsThatSometimesDifferAreAKnownFlakyResult) {
  const auto mode = [](Kind kind, Repeat repeat) {
    return FailureMode{{kind, "output"}, {}, repeat};
  };
  Record record{.passed = {CaseKey{2}}, .version = "0.3.0"};
  record.add_failure("embedding", CaseKey{1}, {mode(Kind::WrongOutput, Repeat::Sometimes)});
  const auto change_with = [&](Repeat repeat) {
    const FailureMode differs = mode(Kind::Nondeterministic, repeat);
    return record.change_of("embedding", CaseKey{2}, {differs}, differs);
  };
  EXPECT_EQ(change_with(Repeat::Sometimes), Change::None);
  EXPECT_EQ(change_with(Repeat::OtherValues), Change::PassedBefore);
}

TEST_P(FlakyGate, PassesAnUnchangedBackendAndFailsACertainBugWithinTheFlakyOne) {
  SplitMix random(1);
  const Gates gates(by_chance(GetParam(), random, adds(1, "mode=mean|sum")));
  ASSERT_EQ(gates.baseline().verdict, Verdict::Fail);
  EXPECT_EQ(gates.failing_with(nothing), "");
  EXPECT_EQ(gates.against_baseline(nothing, mean_plan(7)).verdict, Verdict::Pass);
  EXPECT_EQ(gates.failing_with(adds(3, "mode=mean,dtype=float64")), kAllGates);
}

TEST_P(FlakyGate, ShowsTheCertainBugAndNotTheFlakyOne) {
  SplitMix random(2);
  const Gates gates(by_chance(GetParam(), random, adds(1, "mode=sum")));
  const Fault added = adds(3, "mode=max,dtype=float64");
  const Report report = gates.against_baseline(added);
  ASSERT_EQ(report.verdict, Verdict::Fail);
  for (const Finding& finding : report.backends[0].findings | std::views::filter(blocks)) {
    EXPECT_EQ(finding.symptom.kind, Kind::WrongOutput);
    EXPECT_TRUE(when("mode=max,dtype=float64").matches(finding.features)) << finding.id;
  }
}

INSTANTIATE_TEST_SUITE_P(Rates, FlakyGate, ::testing::Values(0.05, 0.3, 0.9, 0.99));

TEST(UnsteadyGate, AFlakyErrorOrCrashHidesNoWrongValue) {
  for (const Kind kind : {Kind::UnexpectedError, Kind::Crash}) {
    SplitMix random(3);
    const Gates gates(by_chance(0.3, random, planted(kind, "mode=mean,!invalid")));
    EXPECT_EQ(gates.failing_with(nothing), "") << name_of(kind);
    EXPECT_EQ(gates.failing_with(adds(3, "mode=mean,dtype=float64")), kAllGates) << name_of(kind);
  }
}

TEST(UnsteadyGate, ADraftThatSawCasesPassAtTimesExcusesNoCertainFailure) {
  SplitMix random(6);
  const Fault known = by_chance(0.9, random, adds(1, "mode=mean"));
  const Report baseline = FakeBackend{{known}}.run(mean_plan());
  // As when the first cases of a bug that seldom misses have failed in every run.
  std::vector<Expectation> drafts = expectations_from(R"({"schema": 1, "expectations": [
      {"when": {"mode": "mean"}, "kind": "flaky", "reason": "known"},
      {"when": {"mode": "mean"}, "kind": "wrong-output", "reason": "known"}]})");
  drafts[1].seen.version = baseline.version;
  for (const Finding& finding : baseline.backends[0].findings) {
    for (const auto& [key, failure] : finding.failures)
      drafts[1].seen.add_failure("", key, failure);
  }
  const auto verdict_of = [&](const Fault& fault) {
    FakeBackend backend{{fault}};
    backend.profile.expectations = drafts;
    return backend.run(mean_plan()).verdict;
  };
  EXPECT_EQ(verdict_of(known), Verdict::Pass);
  EXPECT_EQ(verdict_of(adds(1, "mode=mean")), Verdict::Fail);
}

TEST(UnsteadyGate, AFlakyValueMayComeBeforeAnAllowedError) {
  const std::string filter = "embedding_bag,mode=mean,dtype=float16,sparse,autograd=twice";
  SplitMix random(5);
  FakeBackend backend{
      {by_chance(0.3, random, adds(1, filter)), [](const FakeCall& call, Outcome& outcome) {
         if (!when("backward").matches(call.features)) return;
         outcome.status = Status::Raised;
         outcome.phase = Phase::Backward;
         std::erase_if(outcome.results,
                       [](const Result& result) { return result.name.role == Role::Gradient; });
       }}};
  RunPlan plan = mean_plan();
  plan.selection.only = when(filter);
  Session session({backend.profile}, backend.factory(), backend.options);
  const golden::File file = golden::record(session, plan, {}).file;
  ASSERT_GT(std::ranges::count(file.cases, false, &golden::GoldenCase::stable), 10);
  EXPECT_EQ(golden::check(session, file, {}).verdict, Verdict::Pass);
}

TEST(UnsteadyGate, ABugThatNeedsAnEarlierCallHidesNoCertainOne) {
  const Gates gates([](const FakeCall& call, Outcome& outcome) {
    // Once set, it stays for as long as the worker lives.
    if (call.worker.poisoned) adds(1, "mode=mean")(call, outcome);
    call.worker.poisoned |= call.features.is(feature::kMode, Mode::Max);
  });
  EXPECT_EQ(gates.failing_with(nothing), "");
  EXPECT_EQ(gates.failing_with(adds(3, "mode=mean,dtype=float64")), kAllGates);
}

TEST(UnsteadyGate, AnExcusedFailureIsNotRunUntilItPasses) {
  SplitMix random(4);
  std::int64_t calls = 0;
  FakeBackend backend{{by_chance(0.8, random, adds(1, "mode=mean")),
                       [&](const FakeCall& /*call*/, Outcome& /*outcome*/) { ++calls; }}};
  backend.profile.expectations = expectations_from(R"({"schema": 1, "expectations": [
      {"when": {"mode": "mean"}, "kind": "wrong-output", "reason": "known"}]})");
  RunPlan plan = mean_plan();
  plan.selection.only = when("embedding_bag,mode=mean,columns<9,bag_length<9");
  const Report report = backend.run(plan);
  ASSERT_EQ(report.verdict, Verdict::Pass);
  ASSERT_GT(report.backends[0].counts[Grade::Expected], 50);
  EXPECT_LT(calls, 5 * report.backends[0].counts.total() / 2);
}

TEST(UnsteadyGate, ACaseThatPassedOnMainIsNeverPresumedToCrash) {
  FakeBackend main{{planted(Kind::Crash, "mode=max,dtype=float16")}};
  const Report baseline = main.run(600);
  RunPlan plan = FakeBackend::small_plan(600);
  plan.baseline = &baseline;
  const Report report = FakeBackend{{planted(Kind::Crash, "mode=max")}}.run(plan);
  EXPECT_EQ(report.verdict, Verdict::Fail);
  const CaseKeys ran = report.backends[0].cases_that_ran();
  EXPECT_TRUE(std::ranges::includes(ran, baseline.backends[0].cases->passed));
}

}  // namespace
}  // namespace bagcheck::test
