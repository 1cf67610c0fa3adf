#include <gtest/gtest.h>

#include "catalog/catalog.hpp"
#include "gate/changes.hpp"
#include "tests/helpers/fake_backend.hpp"
#include "tests/unit/checks.hpp"
#include "tests/unit/findings.hpp"

namespace bagcheck::test {
namespace {

RunPlan plan_of(std::string_view filter, std::uint64_t seed = 0) {
  RunPlan plan = FakeBackend::small_plan(40, seed);
  plan.selection.only = when(filter);
  return plan;
}

Fault raises(std::string_view filter) { return planted(Kind::UnexpectedError, filter); }

TEST(SupportTiers, AnErrorInARequiredCaseIsAFinding) {
  for (const char* usage : {"call=module", "transform=autocast", "steps", "autograd=off"}) {
    const std::string filter = std::string("embedding,") + usage;
    EXPECT_EQ(FakeBackend{{raises(filter)}}.run(plan_of(filter)).verdict, Verdict::Fail) << usage;
  }
}

TEST(SupportTiers, ACapabilityWhosePlainestCaseRaisesIsMissingAndSaysWhy) {
  FakeBackend backend{{raises("transform=vmap")}};
  const RunPlan plan = plan_of("embedding,transform=vmap|jvp");
  const Report report = backend.run(plan);
  EXPECT_EQ(report.verdict, Verdict::Pass);
  EXPECT_EQ(
      report.backends[0].notices,
      std::vector<std::string>{"not implemented: op=embedding,transform=vmap (not implemented)"});
  const auto vmap = static_cast<std::size_t>(Transform::Vmap);
  EXPECT_EQ(report.backends[0].matrix[feature::kTransform.position][vmap].judged(), 0);

  backend.profile.capabilities.claims = {when("transform=vmap")};
  EXPECT_EQ(backend.run(plan).verdict, Verdict::Fail);
}

TEST(SupportTiers, ACapabilityThatOnlyNamedCasesReachCanBeMissing) {
  FakeBackend backend{{raises("transform=jvp")}};
  backend.profile.capabilities.unsupported = {when("backward")};
  RunPlan plan = plan_of("embedding,transform=none|jvp");
  plan.selection.source = Source::Named;
  plan.named = shipped_cases();
  const Report report = backend.run(plan);
  EXPECT_EQ(report.verdict, Verdict::Pass);
  EXPECT_EQ(
      report.backends[0].notices,
      std::vector<std::string>{"not implemented: op=embedding,transform=jvp (not implemented)"});
}

TEST(SupportTiers, AnyOtherErrorOrAcceptedInputInAnOptionalCaseIsAFinding) {
  const RunPlan plan = plan_of("embedding,transform=vmap");
  EXPECT_EQ(FakeBackend{{raises("transform=vmap,padding_idx")}}.run(plan).verdict, Verdict::Fail);
  const RunPlan invalid = plan_of("embedding,transform=vmap,invalid");
  EXPECT_EQ(FakeBackend{{planted(Kind::MissingError, "invalid")}}.run(invalid).verdict,
            Verdict::Fail);
}

TEST(SupportTiers, ABaselineInWhichItWorkedMakesItRequired) {
  const std::string filter = "embedding,transform=vmap|jvp";
  const Report baseline = report_from(text_of(FakeBackend().run(plan_of(filter))));
  for (const std::uint64_t seed : {0, 1}) {
    Report report =
        report_from(text_of(FakeBackend{{raises("transform=vmap")}}.run(plan_of(filter, seed))));
    apply_baseline(baseline, report, {});
    conclude(report);
    ASSERT_EQ(blocking_ids(report_from(text_of(report))).size(), 1U);
    const Finding& finding = report.backends[0].findings[0];
    EXPECT_EQ(finding.evidence.error, "not implemented");
    EXPECT_TRUE(mentions(finding.repro, "vmap"));
    EXPECT_TRUE(report.backends[0].lost_coverage.empty());
  }
}

TEST(SupportTiers, AMissingCapabilityWithSomeWorkingCasesPassesItsOwnBaseline) {
  RunPlan plan = plan_of("embedding,transform=vmap");
  FakeBackend backend{{raises("!padding_idx")}};
  const Report baseline = report_from(text_of(backend.run(plan)));
  ASSERT_FALSE(baseline.backends[0].capabilities.empty());
  plan.baseline = &baseline;
  EXPECT_EQ(backend.run(plan).verdict, Verdict::Pass);
  EXPECT_EQ(FakeBackend{{raises("transform=vmap")}}.run(plan).verdict, Verdict::Fail);
}

TEST(SupportTiers, AnAllowedRefusalIsNewWhereTheBaselineGotAResult) {
  RunPlan plan = plan_of("embedding,deterministic");
  FakeBackend refusing{{raises("deterministic")}};
  const Report refused = refusing.run(plan);
  EXPECT_EQ(refused.verdict, Verdict::Pass);
  EXPECT_TRUE(mentions(refused.backends[0].notices.at(0), "under deterministic algorithms"));

  const Report computed = FakeBackend().run(plan);
  plan.baseline = &computed;
  EXPECT_EQ(report_from(text_of(refusing.run(plan))).verdict, Verdict::Fail);
  plan.baseline = &refused;
  EXPECT_EQ(refusing.run(plan).verdict, Verdict::Pass);
}

}  // namespace
}  // namespace bagcheck::test
