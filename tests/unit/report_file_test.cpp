#include "tests/helpers/fake_backend.hpp"
#include "tests/unit/checks.hpp"

namespace bagcheck::test {

TEST(ReportFile, ReadsBackAsItWasWritten) {
  FakeBackend backend{
      {planted(Kind::WrongOutput, "nonfinite_values"), planted(Kind::Crash, "embedding,sparse"),
       planted(Kind::WrongGradient, "mode=max"), planted(Kind::Fallback, "mode=mean")}};
  backend.profile.expectations = expectations_from(
      R"([{"when": "mode=max", "kind": "wrong-gradient", "reason": "\"é\"", "link": "https://example.org"}])");
  RunPlan plan = FakeBackend::small_plan(400, std::numeric_limits<std::uint64_t>::max());
  plan.selection.only = when("rows<60");
  plan.selection.shard = {2, 2};
  const Report report = backend.run(plan);
  ASSERT_GE(report.backends[0].findings.size(), 3U);

  const Report again = report_from(text_of(report));
  EXPECT_EQ(text_of(again), text_of(report));
  EXPECT_TRUE(again.selection == plan.selection);
  EXPECT_EQ(again.backends[0].execution.forward.fallback,
            report.backends[0].execution.forward.fallback);
}

TEST(ReportFile, IsRefusedIfItsFailuresHaveNoFindings) {
  Report report = FakeBackend{{planted(Kind::WrongOutput, "always")}}.run(10);
  report.backends[0].findings.clear();
  EXPECT_TRUE(mentions(complaint_of([&] { report_from(text_of(report)); }),
                       "file.json: at backends[0]: the findings account for 0 failed cases"));
  EXPECT_TRUE(
      mentions(complaint_of([] { report_from(text_of(bag_case())); }), "this is no report"));
}

}  // namespace bagcheck::test
