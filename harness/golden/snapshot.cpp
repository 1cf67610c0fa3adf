#include "golden/snapshot.hpp"

#include <algorithm>

#include "judge/compare.hpp"

namespace bagcheck::golden {
namespace {

constexpr std::size_t kMostListedValues = 128;

/// Runners also send an input back when they cannot tell cheaply whether it has changed.
bool is_untouched_input(const PreparedCase& prepared, const Result& result) {
  const std::optional<OracleTensor> sent = as_sent(prepared, result.name);
  if (!sent || !result.defect.empty() || result.dtype != sent->dtype ||
      result.shape != sent->shape) {
    return false;
  }
  for (std::size_t flat = 0; result.values && flat < result.values->size(); ++flat) {
    if (!is_right((*result.values)[flat], *sent, flat)) return false;
  }
  return true;
}

bool has_misshapen_output(const PreparedCase& prepared, const Outcome& outcome) {
  return std::ranges::any_of(outcome.results, [&](const Result& result) {
    const OracleTensor* right = prepared.oracle(Accumulator::Own).find(result.name);
    return result.name.role == Role::Output && right != nullptr && result.shape != right->shape;
  });
}

}  // namespace

const StoredResult* Snapshot::find(const ResultName& name) const {
  const auto found = std::ranges::find(results, name, &StoredResult::name);
  return found == results.end() ? nullptr : &*found;
}

std::optional<OracleTensor> as_sent(const PreparedCase& prepared, const ResultName& name) {
  return required_result(prepared, OracleResult(), name);
}

Snapshot snapshot_of(const PreparedCase& prepared, const Outcome& outcome) {
  // Messages are not stored, and this error is no refusal.
  if (outcome.status == Status::Raised && is_illegal_access(outcome)) return {Status::Crashed};
  Snapshot snapshot{outcome.status};
  if (outcome.status == Status::Raised) snapshot.phase = outcome.phase;
  // What comes of a call that should be refused may be read from anywhere in memory.
  if (prepared.validity().requirement == Requirement::Refuse) return snapshot;
  // So may the gradients of a kernel that has lost a bag.
  const bool misshapen = has_misshapen_output(prepared, outcome);
  for (const Result& result : outcome.results) {
    if (misshapen && result.name.role == Role::Gradient) continue;
    if (!is_untouched_input(prepared, result) && snapshot.find(result.name) == nullptr) {
      snapshot.results.push_back({result});
    }
  }
  std::ranges::sort(snapshot.results, {}, [](const StoredResult& result) {
    return std::pair(result.name.role, result.name.tensor);
  });
  return snapshot;
}

Snapshot condensed(const PreparedCase& prepared, Snapshot snapshot) {
  for (StoredResult& result : snapshot.results) {
    if (!result.values || result.values->size() <= kMostListedValues) continue;
    result.summary =
        summarise(*result.values, oracle_values_for(prepared, result.name, result.shape));
    result.values.reset();
  }
  return snapshot;
}

}  // namespace bagcheck::golden
