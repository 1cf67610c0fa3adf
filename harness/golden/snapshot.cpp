#include "golden/snapshot.hpp"

#include <algorithm>

#include "core/memory_fault.hpp"
#include "judge/compare.hpp"

namespace bagcheck::golden {
namespace {

constexpr std::size_t kMostListedValues = 128;

/// Runners also send an input back when they cannot tell cheaply whether it has changed.
bool is_unchanged_input(const PreparedCase& prepared, const Result& result) {
  const std::optional<OracleTensor> sent = as_sent(prepared, result.name);
  if (!sent) return false;
  Metadata reference = metadata_of(*sent);
  reference.form = result.form;
  reference.has_values = result.values.has_value();
  return compare_metadata(metadata_of(result, {}), reference).empty() &&
         (!result.values || compare_values(*result.values, *sent).empty());
}

bool has_output_of_wrong_shape(const PreparedCase& prepared, const Outcome& outcome) {
  return std::ranges::any_of(outcome.results, [&](const Result& result) {
    const OracleTensor* oracle = prepared.oracle().find(result.name);
    return result.name.role == Role::Output && oracle != nullptr && result.shape != oracle->shape;
  });
}

}  // namespace

const StoredResult* Snapshot::find(const ResultName& name) const {
  const auto found = std::ranges::find(results, name, &StoredResult::name);
  return found == results.end() ? nullptr : &*found;
}

std::optional<OracleTensor> as_sent(const PreparedCase& prepared, const ResultName& name) {
  return reference_for(prepared, OracleResult(), name);
}

Snapshot snapshot_of(const PreparedCase& prepared, const Outcome& outcome) {
  // Messages are not stored, so as an error this would pass for a refusal.
  if (outcome.status == Status::Raised && is_memory_fault(outcome)) return {Status::Crashed};
  Snapshot snapshot{outcome.status};
  if (outcome.status == Status::Raised) snapshot.phase = outcome.phase;
  // The results of a call that should be refused may come from anywhere in memory.
  if (prepared.validity().requirement == Requirement::Refuse) return snapshot;
  // So may the gradients of an output that has the wrong shape.
  const bool wrong_shape = has_output_of_wrong_shape(prepared, outcome);
  for (const Result& result : outcome.results) {
    if (wrong_shape && result.name.role == Role::Gradient) continue;
    if (!is_unchanged_input(prepared, result) && snapshot.find(result.name) == nullptr) {
      snapshot.results.push_back({result});
    }
  }
  std::ranges::sort(snapshot.results, {}, [](const StoredResult& result) {
    return std::tuple(result.name.role, result.name.tensor, result.name.step);
  });
  return snapshot;
}

Snapshot with_summaries(const PreparedCase& prepared, Snapshot snapshot) {
  for (StoredResult& result : snapshot.results) {
    if (!result.values) continue;
    if (result.values->size() <= (prepared.is_private() ? 0 : kMostListedValues)) continue;
    result.summary = (prepared.is_private() ? summarise_privately : summarise)(
        *result.values, oracle_values_for(prepared, result.name, result.shape));
    result.values.reset();
  }
  return snapshot;
}

}  // namespace bagcheck::golden
