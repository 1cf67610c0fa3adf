#include "runner/restarting_runner.hpp"

#include <nlohmann/json.hpp>

#include "judge/prepared_case.hpp"
#include "ops/registry.hpp"

namespace bagcheck {
namespace {

protocol::Call simplest_call() {
  const Json json = {{"op", "embedding"}, {"input", {0}}, {"weight", {{1}}}, {"autograd", "off"}};
  return PreparedCase(read_case(JsonNode(json, "the health check"))).call();
}

}  // namespace

bool RestartingRunner::device_still_works(double timeout) {
  const protocol::Call* call = &*health_check_;
  // More than once, as a flaky error may strike this call too.
  for (int tries = 4; tries > 0; --tries) {
    const std::vector<Outcome> outcomes = runner_->run({&call, 1}, {timeout});
    if (outcomes.empty() || outcomes.front().status != Status::Raised) {
      return !outcomes.empty() && !outcomes.front().died();
    }
  }
  return false;
}

bool RestartingRunner::restart_if_unusable(double timeout) {
  if (!health_check_ && !std::exchange(health_check_tried_, true)) health_check_ = simplest_call();
  if (!health_check_ || device_still_works(timeout)) return false;
  runner_->discard_worker();
  if (device_still_works(timeout)) return true;
  health_check_.reset();
  return false;
}

void RestartingRunner::run(Calls calls, Outcomes outcomes, const TimeLimits& limits,
                           AfterPoisoning after_poisoning) {
  std::vector<const protocol::Call*> pending;
  std::ranges::remove_copy(calls, std::back_inserter(pending), nullptr);
  std::size_t slot = 0;
  std::optional<Outcome> crash_or_hang;
  const auto deliver = [&](Outcome answer) {
    while (calls[slot] == nullptr) ++slot;
    outcomes[slot++] = std::move(answer);
  };
  for (Calls left(pending); !left.empty();) {
    // Of several errors in a row, nothing tells which poisoned the device.
    const Calls sent = was_ever_poisoned_ ? left.first(1) : left;
    std::vector<Outcome> answers = runner_->run(sent, limits);
    const bool died = !answers.empty() && answers.back().died();
    if (died) {
      crash_or_hang = std::move(answers.back());
      answers.pop_back();
      left = left.first(answers.size());
    }
    const bool cut_short = !died && answers.size() < sent.size();
    const bool alive = !died && !cut_short;
    std::size_t healthy = answers.size();
    while (healthy > 0 && answers[healthy - 1].status == Status::Raised) --healthy;
    if (alive && healthy > 0 && (healthy < answers.size() || !health_check_))
      health_check_ = *left[healthy - 1];
    // Of the errors at the end, only the first is sure to be its own call's. Once the worker is
    // gone, nothing can tell whether that one left the device unusable.
    const bool poisoned = alive && healthy < answers.size() && restart_if_unusable(limits.timeout);
    const bool has_culprit = poisoned && healthy + 1 == answers.size();
    was_ever_poisoned_ |= poisoned;
    if (healthy < answers.size() && (!alive || poisoned)) answers.resize(healthy + 1);
    if (has_culprit) answers.back().poisoned_device = true;
    for (Outcome& answer : answers) deliver(std::move(answer));
    if (cut_short || (has_culprit && after_poisoning == AfterPoisoning::Stop)) return;
    left = left.subspan(answers.size());
  }
  if (crash_or_hang) deliver(*std::move(crash_or_hang));
}

}  // namespace bagcheck
