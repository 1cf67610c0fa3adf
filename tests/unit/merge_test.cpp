#include "gate/merge.hpp"

#include "tests/helpers/fake_backend.hpp"
#include "tests/unit/checks.hpp"
#include "tests/unit/findings.hpp"

namespace bagcheck::test {
namespace {

ReportFile shard_of(FakeBackend& backend, Shard shard, std::int64_t cases, std::uint64_t seed = 0) {
  RunPlan plan = FakeBackend::small_plan(cases, seed);
  plan.selection.shard = shard;
  return {"shard" + std::to_string(shard.index) + ".json", backend.run(plan)};
}

}  // namespace

TEST(Merge, ShardsAddUpToTheWholeRun) {
  FakeBackend backend{{planted(Kind::WrongOutput, "mode=max"),
                       planted(Kind::WrongGradient, "embedding,sparse"),
                       planted(Kind::Fallback, "mode=mean")}};
  const Report merged =
      merge_shards({shard_of(backend, {3, 3}, 400), shard_of(backend, {1, 3}, 400),
                    shard_of(backend, {2, 3}, 400)});
  EXPECT_EQ(blocking_ids(merged).size(), 2U);
  EXPECT_EQ(text_of(merged), text_of(backend.run(400)));
}

TEST(Merge, RefusesShardsThatAreNotExactlyOneRun) {
  FakeBackend backend;
  const ReportFile first = shard_of(backend, {1, 2}, 20);
  const ReportFile second = shard_of(backend, {2, 2}, 20);
  const auto complaint = [](const std::vector<ReportFile>& shards) {
    return complaint_of([&] { merge_shards(shards); });
  };
  EXPECT_EQ(complaint({first}), "shard 2/2 is missing");
  EXPECT_EQ(complaint({second}), "shard 1/2 is missing");
  EXPECT_TRUE(mentions(complaint({first, second, second}), "shard 2/2 is repeated"));
  EXPECT_TRUE(mentions(complaint({first, shard_of(backend, {2, 2}, 20, 1)}), "its seed differs"));
  EXPECT_TRUE(
      mentions(complaint({first, shard_of(backend, {2, 2}, 21)}), "selection of cases differs"));
}

TEST(Merge, AnIncompleteShardIsNeverAPass) {
  FakeBackend backend;
  std::vector shards = {shard_of(backend, {1, 2}, 20), shard_of(backend, {2, 2}, 20)};
  EXPECT_EQ(merge_shards(shards).verdict, Verdict::Pass);
  shards[1].report.complete = false;
  conclude(shards[1].report);
  EXPECT_EQ(merge_shards(shards).verdict, Verdict::Error);
}

}  // namespace bagcheck::test
