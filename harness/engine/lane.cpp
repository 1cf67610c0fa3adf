#include "engine/lane.hpp"

#include <nlohmann/json.hpp>

#include "judge/trial.hpp"
#include "ops/registry.hpp"

namespace bagcheck {
namespace {

protocol::Call plainest_call() {
  const Json json = {{"op", "embedding"}, {"input", {0}}, {"weight", {{1}}}, {"autograd", "off"}};
  return Trial(read_case(JsonNode(json, "the canary"))).call();
}

}  // namespace

bool Lane::canary_sings(double timeout) {
  const protocol::Call* call = &*canary_;
  const std::vector<Outcome> outcomes = runner_->run({&call, 1}, {timeout});
  return !outcomes.empty() && outcomes.front().status == Status::Completed;
}

bool Lane::was_poisoned(double timeout) {
  if (!canary_ && !std::exchange(canary_tried_, true)) canary_ = plainest_call();
  if (!canary_ || canary_sings(timeout)) return false;
  runner_->discard_worker();
  if (canary_sings(timeout)) return true;
  canary_.reset();
  return false;
}

void Lane::run(Calls calls, Outcomes outcomes, const TimeLimits& limits) {
  std::vector<const protocol::Call*> pending;
  std::ranges::remove_copy(calls, std::back_inserter(pending), nullptr);
  std::size_t slot = 0;
  std::optional<Outcome> death;
  const auto deliver = [&](Outcome answer) {
    while (calls[slot] == nullptr) ++slot;
    outcomes[slot++] = std::move(answer);
  };
  for (std::span left(pending); !left.empty();) {
    std::vector<Outcome> answers = runner_->run(left, limits);
    const bool died = !answers.empty() && answers.back().died();
    if (died) {
      death = std::move(answers.back());
      answers.pop_back();
      left = left.first(answers.size());
    }
    const bool cut_short = answers.size() < left.size();
    const bool alive = !died && !cut_short;
    std::size_t healthy = answers.size();
    while (healthy > 0 && answers[healthy - 1].status == Status::Raised) --healthy;
    if (alive && healthy > 0 && (healthy < answers.size() || !canary_))
      canary_ = *left[healthy - 1];
    // Of the errors at the end, only the first is sure to be its own call's. Once the worker is
    // gone, nothing can tell whether that one had poisoned the device.
    if (healthy < answers.size() && (!alive || was_poisoned(limits.timeout)))
      answers.resize(healthy + 1);
    for (Outcome& answer : answers) deliver(std::move(answer));
    if (cut_short) return;
    left = left.subspan(answers.size());
  }
  if (death) deliver(*std::move(death));
}

}  // namespace bagcheck
