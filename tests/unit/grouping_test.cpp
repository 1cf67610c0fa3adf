#include "tests/helpers/fake_backend.hpp"
#include "tests/unit/checks.hpp"
#include "tests/unit/findings.hpp"

namespace bagcheck::test {
namespace {

Fault raising(std::string_view filter, std::string message) {
  return [condition = when(filter), message = std::move(message)](const FakeCall& call,
                                                                  Outcome& outcome) {
    if (condition.matches(call.features)) outcome = {Status::Raised, Phase::Forward, message};
  };
}

Fault adding(std::string_view filter, double amount) {
  return bending({}, filter, [amount](double value) { return value + amount; });
}

}  // namespace

TEST(Grouping, OneRenormFaultIsOneFindingWithOneIdOnEverySeed) {
  const auto doubled = [](double value) { return 2 * value; };
  FakeBackend backend{{bending({}, "embedding_bag,max_norm", doubled),
                       bending({Role::InputAfter, "weight"}, "embedding_bag,max_norm", doubled),
                       bending({Role::Gradient, "per_sample_weights"}, "max_norm", doubled)}};
  for (const std::uint64_t seed : {0, 1, 2}) {
    EXPECT_EQ(blocking_ids(backend.run(500, seed)),
              Ids{"embedding_bag/wrong-output/output/max_norm"});
  }
}

TEST(Grouping, AFaultThatShowsOnlyBesideAnotherIsAFindingOfItsOwn) {
  FakeBackend backend{
      {adding("mode=max", 1), planted(Kind::WrongGradient, "mode=max,dtype=float64")}};
  EXPECT_EQ(blocking_ids(backend.run(600)),
            (Ids{"embedding_bag/wrong-output/output/mode=max",
                 "embedding_bag/wrong-gradient/weight/mode=max,dtype=float64"}));
}

TEST(Grouping, ModesWithDifferentWrongResultsAreDifferentFaults) {
  EXPECT_EQ(blocking_ids(FakeBackend{{adding("mode=sum", 1), adding("mode=max", 2)}}.run(400)),
            (Ids{"embedding_bag/wrong-output/output/mode=sum",
                 "embedding_bag/wrong-output/output/mode=max"}));
  EXPECT_EQ(blocking_ids(FakeBackend{{adding("mode=sum|max", 1)}}.run(400)),
            Ids{"embedding_bag/wrong-output/output/mode!=mean"});
}

TEST(Grouping, ErrorsWithDifferentWordsAreDifferentFaults) {
  FakeBackend backend{{raising("mode=sum", "out of shared memory"),
                       raising("mode=max", "no kernel for this reduction")}};
  EXPECT_EQ(blocking_ids(backend.run(400)),
            (Ids{"embedding_bag/unexpected-error/forward/mode=sum",
                 "embedding_bag/unexpected-error/forward/mode=max"}));
}

}  // namespace bagcheck::test
