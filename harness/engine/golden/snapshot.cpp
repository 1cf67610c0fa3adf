#include "engine/golden/snapshot.hpp"

#include <algorithm>

#include "judge/compare.hpp"

namespace bagcheck::golden {
namespace {

constexpr std::size_t kMostListedValues = 128;

/// Runners also send an input back when they cannot tell cheaply whether it has changed.
bool is_untouched_input(const Trial& trial, const Result& result) {
  const std::optional<Expected> sent = as_sent(trial, result.name);
  if (!sent || !result.defect.empty() || result.dtype != sent->dtype ||
      result.shape != sent->shape) {
    return false;
  }
  for (std::size_t flat = 0; result.values && flat < result.values->size(); ++flat) {
    if (!is_right((*result.values)[flat], *sent, flat)) return false;
  }
  return true;
}

bool has_misshapen_output(const Trial& trial, const Outcome& outcome) {
  const Expected* expected = trial.truth(Accumulator::Own).find({});
  const Result* output = outcome.find({});
  return expected != nullptr && output != nullptr && output->shape != expected->shape;
}

}  // namespace

const StoredResult* Snapshot::find(const ResultName& name) const {
  const auto found = std::ranges::find(results, name, &StoredResult::name);
  return found == results.end() ? nullptr : &*found;
}

std::optional<Expected> as_sent(const Trial& trial, const ResultName& name) {
  return expectation_for(trial, Truth(), name);
}

Snapshot snapshot_of(const Trial& trial, const Outcome& outcome) {
  // Messages are not stored, and this error is no refusal.
  if (outcome.status == Status::Raised && is_illegal_access(outcome)) return {Status::Crashed};
  Snapshot snapshot{outcome.status};
  if (outcome.status == Status::Raised) snapshot.phase = outcome.phase;
  // What comes of a call that should be refused may be read from anywhere in memory.
  if (trial.standing().duty == Duty::Refuse) return snapshot;
  // So may the gradients of a kernel that has lost a bag.
  const bool misshapen = has_misshapen_output(trial, outcome);
  for (const Result& result : outcome.results) {
    if (misshapen && result.name.role == Role::Gradient) continue;
    if (!is_untouched_input(trial, result) && snapshot.find(result.name) == nullptr) {
      snapshot.results.push_back({result});
    }
  }
  std::ranges::sort(snapshot.results, {}, [](const StoredResult& result) {
    return std::pair(result.name.role, result.name.tensor);
  });
  return snapshot;
}

Snapshot condensed(const Trial& trial, Snapshot snapshot) {
  for (StoredResult& result : snapshot.results) {
    if (!result.values || result.values->size() <= kMostListedValues) continue;
    result.summary = summarise(*result.values, yardstick_for(trial, result.name, result.shape));
    result.values.reset();
  }
  return snapshot;
}

}  // namespace bagcheck::golden
