#include "support/split_mix.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/unit/checks.hpp"

namespace bagcheck::test {

TEST(FuzzTargets, TakeTheirSeedsAndSurviveGarbledOnes) {
  SplitMix random(0);
  for (const FuzzTarget& target : fuzz_targets()) {
    SCOPED_TRACE(target.name);
    const std::vector<std::string> seeds = target.seeds();
    for (const std::string& seed : seeds) EXPECT_TRUE(target.accepts(seed)) << seed;
    int refused = 0;
    for (int round = 0; round < 200; ++round) {
      std::string bytes = random.pick(seeds);
      bytes[random.between(0, std::ssize(bytes) - 1)] =
          random.pick({'\0', '\1', '0', '9', '-', '\xff'});
      refused += target.accepts(bytes) ? 0 : 1;
    }
    EXPECT_GT(refused, 0);
  }
}

}  // namespace bagcheck::test
