#include "query/condition_text.hpp"
#include "tests/helpers/fake_backend.hpp"
#include "tests/unit/checks.hpp"
#include "tests/unit/findings.hpp"

namespace bagcheck::test {
namespace {

std::string trigger_of(FakeBackend& backend, std::string_view only = "embedding_bag") {
  RunPlan plan = FakeBackend::small_plan(400);
  plan.selection.only = when(only);
  plan.selection.size = Size::All;
  plan.fail_fast = true;
  const Report report = backend.run(plan);
  for (const Finding& finding : report.backends.at(0).findings) {
    if (!finding.expected) return filter_text(without_implied_terms(finding.scope));
  }
  return "not found";
}

TEST(Trigger, IsTheConditionOfThePlantedFault) {
  for (const char* filter :
       {"indices_x_columns>1023", "mode=sum,rows_x_columns>499", "columns>8,columns_alignment<8",
        "columns_alignment>31", "columns=64", "dtype=float16|bfloat16,!sparse", "empty_last_bag",
        "weight_layout=strided|gapped|transposed|broadcast"}) {
    FakeBackend backend{{planted(Kind::WrongOutput, filter)}};
    EXPECT_EQ(trigger_of(backend), filter_text(when(filter)));
  }
}

TEST(Trigger, NamesOnlyWhatTheProfileCanRun) {
  FakeBackend backend{{planted(Kind::WrongOutput, "dtype!=bfloat16")}};
  backend.profile.capabilities.unsupported = {when("dtype=float64|float16")};
  EXPECT_EQ(trigger_of(backend), "dtype=float32");
}

TEST(Trigger, OfAFlakyFaultComesFromRepeats) {
  SplitMix random(0);
  FakeBackend backend{{by_chance(0.1, random, planted(Kind::WrongOutput, "mode=mean,sparse"))}};
  EXPECT_EQ(trigger_of(backend, "mode=mean,sparse,indices<9,columns<9,rows<9"), "mode=mean,sparse");
}

}  // namespace
}  // namespace bagcheck::test
