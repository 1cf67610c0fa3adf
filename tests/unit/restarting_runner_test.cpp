#include "runner/restarting_runner.hpp"

#include "judge/prepared_case.hpp"
#include "tests/unit/checks.hpp"

namespace bagcheck::test {
namespace {

/// An invalid call poisons it. Its first run ends after three calls, in a crash if that is asked
/// for.
class PoisonedRunner final : public Runner {
 public:
  explicit PoisonedRunner(bool crashes) : crashes_(crashes) {}

  const Hello& hello() override { return hello_; }
  DispatchTables dispatch(const std::vector<std::string>& /*operators*/) override { return {}; }
  void discard_worker() override { poisoned_ = false; }

  std::vector<Outcome> run(std::span<const protocol::Call* const> calls,
                           TimeLimits /*limits*/) override {
    const bool first = !std::exchange(has_run_, true);
    std::vector<Outcome> outcomes;
    for (const protocol::Call* call : first ? calls.first(3) : calls) {
      poisoned_ |= features_for(call->test_case).has(feature::kInvalid);
      outcomes.push_back({poisoned_ ? Status::Raised : Status::Completed});
    }
    if (first && crashes_) outcomes.push_back({Status::Crashed});
    if (first) discard_worker();
    return outcomes;
  }

 private:
  Hello hello_;
  bool crashes_;
  bool has_run_ = false;
  bool poisoned_ = false;
};

std::string endings_of_batch(bool crashes) {
  const PreparedCase valid(bag_case());
  const PreparedCase invalid(bag_case(R"("input": [0, 9, 1])"));
  const std::vector calls = {&valid.call(), &invalid.call(), &valid.call(), &valid.call(),
                             &valid.call()};
  std::vector<std::optional<Outcome>> outcomes(calls.size());
  RestartingRunner(std::make_unique<PoisonedRunner>(crashes)).run(calls, outcomes, {1});
  std::string words;
  for (const auto& outcome : outcomes)
    words.append(outcome ? name_of(outcome->status) : "-").append(" ");
  return words;
}

}  // namespace

TEST(RestartingRunner, BlamesNoCaseForAnErrorThatStuckWhenTheBatchIsCutShort) {
  EXPECT_EQ(endings_of_batch(/*crashes=*/false), "completed raised - - - ");
  EXPECT_EQ(endings_of_batch(/*crashes=*/true), "completed raised completed crashed - ");
}

}  // namespace bagcheck::test
