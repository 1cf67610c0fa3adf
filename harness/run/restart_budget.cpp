#include "run/restart_budget.hpp"

#include <algorithm>

#include "ops/registry.hpp"
#include "query/common_features.hpp"

namespace bagcheck {
namespace {

/// Until refusals have cost this many workers, combinations of options are tried too.
constexpr std::int64_t kWorkersForCombinations = 32;

/// After this many, further cases of a class are taken to fail as well. Where some have lived,
/// skipping the rest would hide whatever else is wrong with them.
std::int64_t workers_to_be_sure(Status status, bool any_survivor) {
  if (status == Status::Hung) return 1;
  if (!any_survivor) return 12;
  // A device takes far longer to restart than a worker takes to fork.
  return status == Status::Crashed ? 300 : 36;
}

std::vector<std::int64_t> path_of(const PreparedCase& prepared,
                                  std::initializer_list<std::string_view> names) {
  const Features& features = prepared.features();
  std::vector path = {features[feature::kOp], features[feature::kInvalid]};
  for (const std::string_view name : names) {
    const Feature each = feature_named(name);
    // One kernel copies the rows of all tables that are not floating.
    const bool copied = each == feature::kDType && !is_floating(static_cast<DType>(features[each]));
    path.push_back(static_cast<std::int64_t>(each->position));
    path.push_back(copied ? kAbsent : features[each]);
  }
  return path;
}

/// Bounds checks are per kernel, and each of these options may select another.
std::vector<std::vector<std::int64_t>> options_of(const PreparedCase& prepared) {
  if (!operator_of(prepared.test_case()).required) return {path_of(prepared, {"bits"})};
  return {path_of(prepared, {"mode", "per_sample_weights"}), path_of(prepared, {"dtype"}),
          path_of(prepared, {"call"}), path_of(prepared, {"index_dtype"}),
          path_of(prepared, {"backward"})};
}

std::vector<std::int64_t> combination_of(const PreparedCase& prepared) {
  return path_of(prepared, {"mode", "per_sample_weights", "dtype"});
}

}  // namespace

bool RestartBudget::passed_before(const PreparedCase& prepared) const {
  const auto saw_it_pass = [&](const Expectation& expectation) {
    return expectation.seen.passed.contains(prepared.key());
  };
  return (baseline_ != nullptr && baseline_->passed.contains(prepared.key())) ||
         std::ranges::any_of(backend_.rules.expectations, saw_it_pass);
}

void RestartBudget::note_refusal(const PreparedCase& prepared) {
  ++fatal_refusals_;
  for (Path& path : options_of(prepared)) refusing_paths_.insert(std::move(path));
  refusing_paths_.insert(combination_of(prepared));
}

void RestartBudget::note(const Observation& observation, std::optional<Cause> cause) {
  const PreparedCase& prepared = observation.prepared;
  const Outcome& outcome = observation.outcome;
  const Assessment& assessment = observation.assessment;
  const bool valid = prepared.validity().has_results();
  const bool lost = outcome.costs_worker();

  if (!cause) {
    if (lost && prepared.validity().requirement == Requirement::Refuse) note_refusal(prepared);
  } else if (assessment.grade == Grade::Expected && assessment.expectation->is_hazard()) {
    auto& [latest, failures] = hazards_[assessment.expectation];
    latest = *cause;
    ++failures;
  } else if (lost) {
    Losses& losses = losses_[{*cause, valid}];
    ++losses.workers;
    losses.status = std::max(losses.status, outcome.status);
    const bool certain = std::ranges::none_of(assessment.failure, &FailureMode::is_flaky);
    losses.by_regressions += certain && passed_before(prepared) ? 1 : 0;
  }
  for (auto& [kind, losses] : losses_) {
    const Finding& finding = findings_[kind.first];
    losses.any_survivor |= !lost && kind.second == valid && assessment.failure.empty() &&
                           finding.example.signature == prepared.test_case().signature &&
                           finding.scope.matches(prepared.features());
  }
}

std::optional<RestartBudget::Cause> RestartBudget::presumed_cause(
    const PreparedCase& prepared) const {
  const Expectation* hazard = backend_.rules.hazard_of(prepared);
  if (const auto known = hazards_.find(hazard);
      known != hazards_.end() && !passed_before(prepared)) {
    const auto [cause, failures] = known->second;
    const bool hangs = findings_[cause].symptom.kind == Kind::Hang;
    const bool any_survivor = !hazard->seen.passed.empty() && !hazard->seen.has(prepared.key());
    if (failures >= workers_to_be_sure(hangs ? Status::Hung : Status::Crashed, any_survivor) &&
        (prepared.test_case().name.empty() || hangs)) {
      return cause;
    }
  }
  for (const auto& [kind, losses] : losses_) {
    const Finding& finding = findings_[kind.first];
    // One more hang is too much to pay for telling the two apart.
    if ((kind.second != prepared.validity().has_results() && losses.status != Status::Hung) ||
        finding.example.signature != prepared.test_case().signature ||
        !finding.scope.matches(prepared.features())) {
      continue;
    }
    // A case that has passed runs, until so many such have died that the gate fails anyway.
    if (passed_before(prepared)) {
      if (losses.by_regressions >= workers_to_be_sure(losses.status, true)) return kind.first;
      continue;
    }
    // PyTorch's own bugs tell nothing about the backend.
    const bool by_chance = finding.is_intermittent();
    const std::int64_t enough =
        finding.inherited ? 1
        : by_chance && losses.status == Status::Hung
            ? 3
            : workers_to_be_sure(losses.status, losses.any_survivor || by_chance);
    if (losses.workers >= enough) return kind.first;
  }
  return std::nullopt;
}

bool RestartBudget::has_seen_refusal(const PreparedCase& prepared) const {
  if (fatal_refusals_ == 0 || prepared.validity().requirement != Requirement::Refuse ||
      passed_before(prepared)) {
    return false;
  }
  const auto refuses = [&](const Path& path) { return refusing_paths_.contains(path); };
  return std::ranges::all_of(options_of(prepared), refuses) &&
         (fatal_refusals_ >= kWorkersForCombinations || refuses(combination_of(prepared)));
}

}  // namespace bagcheck
