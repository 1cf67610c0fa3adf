// The backends here make up their times, so nothing depends on the machine.
#include <gtest/gtest.h>

#include "backend/session.hpp"
#include "query/condition_text.hpp"
#include "tests/helpers/fake_backend.hpp"
#include "timing/cliffs.hpp"
#include "timing/comparison.hpp"
#include "timing/shift.hpp"

namespace bagcheck::timing {
namespace {

using test::FakeBackend;
using test::FakeCall;
using test::Fault;

/// Each pass takes a millisecond, and the backward so many times as long where the filter matches.
Fault slower_by(double factor, std::string_view filter) {
  return [factor, condition = test::when(filter)](const FakeCall& call, Outcome& outcome) {
    outcome.forward_seconds = 1e-3;
    outcome.backward_seconds = condition.matches(call.features) ? factor * 1e-3 : 1e-3;
  };
}

Fault steady() { return slower_by(1, "always"); }

struct Contest {
  explicit Contest(std::vector<Fault> own_faults, Fault on_cpu = steady(), bool has_old = false)
      : own{std::move(own_faults), {std::move(on_cpu)}},
        timer({own_session.backends[0].get(), has_old ? old_session.backends[0].get() : nullptr,
               nullptr},
              collector) {
    timer.reduce_workloads(16);
  }

  CliffSearch cliffs_at(std::string_view contrast) {
    CliffSearch search(timer, {}, 1.25);
    search.try_contrast({"bag", {}}, *std::ranges::find(contrasts(), contrast, &Contrast::name));
    return search;
  }

  std::vector<Finding> slowdowns() {
    for (const auto mode : {lookup::Mode::Sum, lookup::Mode::Mean, lookup::Mode::Max}) {
      for (const DType dtype : {DType::Float32, DType::Float64, DType::Float16}) {
        Trial& trial = *timer.trial_of(Workload{.columns = 4, .mode = mode, .dtype = dtype});
        trial.name = "bag";
        EXPECT_TRUE(timer.measure(trial) && timer.time_in_turn(trial, kFirstRounds));
      }
    }
    std::vector<Finding> findings;
    settle_comparison(timer, 1.25, "main", findings);
    return findings;
  }

  FakeBackend own;
  FakeBackend old{{steady()}, {steady()}};
  Session own_session{{own.profile}, own.factory(), {}};
  Session old_session{{old.profile}, old.factory(), {}};
  FindingCollector collector{*own_session.backends[0], {.investigate = false}};
  Timer timer;
};

TEST(Cliffs, HaveTheirExactTriggerAndASmallPair) {
  Contest contest({slower_by(60, "row_uses>100,mode=sum")});
  CliffSearch search = contest.cliffs_at("hot-row");
  ASSERT_EQ(search.findings().size(), 1U);
  const Finding& finding = search.findings().front();
  EXPECT_EQ(finding.trigger, test::when("row_uses>100,mode=sum")) << filter_text(finding.trigger);
  EXPECT_TRUE(finding.detail.starts_with("backward is 60 times slower")) << finding.detail;
  EXPECT_EQ(finding.features[feature::kRowUses], 101);
  EXPECT_LT(finding.features[feature::kColumns], Workload().columns);
}

TEST(Cliffs, ALowOneOrOneThatTheCpuHasTooIsNoFinding) {
  Contest low({slower_by(8, "mode=max")});
  EXPECT_TRUE(low.cliffs_at("max").findings().empty());

  Contest shared({slower_by(60, "mode=max")}, slower_by(20, "mode=max"));
  CliffSearch search = shared.cliffs_at("max");
  EXPECT_TRUE(search.findings().empty());
  EXPECT_TRUE(search.notices().at(0).ends_with("on PyTorch's CPU it is 20 times"));
}

TEST(Cliffs, MoreWorkMayTakeMoreTimeButNotItsSquare) {
  const auto growing = [](double power) -> Fault {
    return [power](const FakeCall& call, Outcome& outcome) {
      outcome.forward_seconds = 1e-6 * std::pow(call.features[feature::kIndices], power);
    };
  };
  Contest linear({growing(1)}, growing(1));
  EXPECT_TRUE(linear.cliffs_at("many-indices").findings().empty());
  Contest quadratic({growing(2)}, growing(1));
  EXPECT_EQ(quadratic.cliffs_at("many-indices").findings().size(), 1U);
}

TEST(Timer, AWrongResultGetsNoTime) {
  Contest contest({steady(), test::planted(Kind::WrongOutput, "mode=max")});
  Trial& wrong = *contest.timer.trial_of(Workload{.mode = lookup::Mode::Max});
  EXPECT_FALSE(contest.timer.measure(wrong));
  EXPECT_TRUE(wrong.seconds.empty());
  EXPECT_TRUE(contest.timer.measure(*contest.timer.trial_of(Workload())));
  EXPECT_EQ(contest.collector.report().counts[Grade::Failed], 1);
}

TEST(Comparison, FindsASlowdownInOneMode) {
  const auto findings = Contest({slower_by(1.5, "mode=mean")}, steady(), true).slowdowns();
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(filter_text(findings[0].trigger), "mode=mean");
  EXPECT_TRUE(Contest({slower_by(1.2, "always")}, steady(), true).slowdowns().empty());
}

TEST(Comparison, IgnoresNoiseAndAChangeThatDoesNotRepeat) {
  SplitMix random(1);
  const Fault noise = test::by_chance(0.4, random, slower_by(3, "always"));
  EXPECT_TRUE(Contest({steady(), noise}, steady(), true).slowdowns().empty());

  for (const double factor : {2.0, 0.5}) {
    int workers = 0;
    const Fault in_first_worker = [&](const FakeCall& call, Outcome& outcome) {
      workers += call.worker.previous ? 0 : 1;
      slower_by(workers == 1 ? factor : 1, "always")(call, outcome);
    };
    Contest contest({in_first_worker}, steady(), true);
    EXPECT_TRUE(contest.slowdowns().empty());
    EXPECT_GT(workers, 1);
    for (Trial& trial : contest.timer.trials())
      EXPECT_NE(trial.trends[Phase::Backward], Trend::Faster);
  }
}

TEST(Shift, NeedsAWholeSeriesAndAllowsOneOutlier) {
  const auto trend = [](std::vector<double> ratios) {
    return shift_of(std::move(ratios), 1.25).trend;
  };
  EXPECT_EQ(trend({2, 2, 2}), Trend::Unclear);
  EXPECT_EQ(trend({1, 1.1, 0.9}), Trend::Same);
  EXPECT_EQ(trend({2, 2, 2, 2, 2, 2, 2, 2, 1}), Trend::Slower);
  EXPECT_EQ(trend({2, 2, 2, 2, 2, 2, 2, 1, 1}), Trend::Unclear);
  EXPECT_EQ(trend(std::vector(9, 0.5)), Trend::Faster);
}

}  // namespace
}  // namespace bagcheck::timing
