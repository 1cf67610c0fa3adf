#include "timing/timer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ops/case_features.hpp"
#include "ops/quantized/quantized.hpp"
#include "ops/table_batched_embedding_bag/feature_specs.hpp"
#include "support/interrupt.hpp"

namespace bagcheck::timing {
namespace {

std::vector<double> sorted_seconds(const Trial& trial, Side side, Phase pass) {
  const auto rounds = trial.seconds.find({side, pass});
  std::vector<double> sorted = rounds == trial.seconds.end() ? std::vector{0.0} : rounds->second;
  std::ranges::sort(sorted);
  return sorted;
}

bool is_right(const PreparedCase& prepared, const Assessment& assessment) {
  return assessment.failure.empty() && assessment.grade != Grade::Unsupported &&
         prepared.validity().has_results();
}

}  // namespace

double Trial::best(Side side, Phase pass) const { return sorted_seconds(*this, side, pass)[0]; }

double Trial::median(Side side, Phase pass) const {
  const std::vector<double> sorted = sorted_seconds(*this, side, pass);
  return sorted[sorted.size() / 2];
}

double Trial::bytes(Phase pass) const {
  using namespace feature;
  const auto size = [&](Feature each) {
    return static_cast<double>(std::max<std::int64_t>(features[each], 0));
  };
  const double element = features[kBits] != kAbsent
                             ? static_cast<double>(quantized::kBitWidths.at(features[kBits])) / 8
                             : static_cast<double>(byte_size(static_cast<DType>(features[kDType])));
  const bool fills_table =
      pass == Phase::Backward && !features.is(kSparse, true) &&
      !features.is(kComputeKernel, table_batched_embedding_bag::ComputeKernel::Fused);
  const double results = features[kBags] == kAbsent ? size(kIndices) : size(kBags);
  return (size(kIndices) + results + (fills_table ? size(kRows) : 0)) * size(kColumns) * element;
}

std::string Trial::shape() const {
  if (features[feature::kIndices] == kAbsent) return "";
  return fmt::format("{} x {}, {} indices", features[feature::kRows], features[feature::kColumns],
                     features[feature::kIndices]);
}

bool Timer::is_out_of_time() const { return backend().is_out_of_time() || interrupted(); }

const std::optional<Case>& Timer::recent_case_of(const Workload& workload) {
  if (std::exchange(recent_workload_, workload) != workload) recent_case_ = case_of(workload);
  return recent_case_;
}

Trial* Timer::trial_of(const Workload& whole) {
  const Workload workload = reduced(whole, reduction_);
  const auto [known, is_new] = by_workload_.try_emplace(workload);
  const std::optional<Case> test_case = is_new ? recent_case_of(workload) : std::nullopt;
  if (!test_case) return known->second;
  const Features features = features_of(*test_case);
  if (any_matches(backend().exclusions(), features)) return nullptr;
  Trial*& trial = by_key_[key_of(*test_case)];
  if (trial == nullptr) {
    // A table-batched lookup may have options that the function refuses.
    const Workload twin = as_function(workload);
    trial =
        &trials_.emplace_back([=, this] { return *recent_case_of(workload); }, nullptr, features);
    if (twin != workload && case_of(twin)) trial->make_for_torch = [=] { return *case_of(twin); };
  }
  return known->second = trial;
}

Trial* Timer::trial_of(const Case& test_case) {
  const PreparedCase prepared(test_case);
  if (!backend().supports(prepared)) {
    collector_.record_unsupported(prepared);
    return nullptr;
  }
  Case on_cpu = with_unread_files(prepared.on_cpu().test_case());
  trials_.push_back({.make = [=] { return test_case; },
                     .make_for_torch = [=] { return on_cpu; },
                     .features = prepared.features(),
                     .name = test_case.name,
                     .is_stored = true,
                     .is_private = prepared.call().is_private});
  return &trials_.back();
}

WorkerPool& Timer::workers_of(Side side) const {
  if (side == Side::Own) return contestants_.own->workers;
  if (side == Side::Old) return contestants_.old->workers;
  return side == Side::Torch ? contestants_.torch->workers : contestants_.own->reference->workers();
}

const protocol::Call& Timer::timed_call(const Trial& trial, Side side) {
  const auto& make = side >= Side::Cpu && trial.make_for_torch ? trial.make_for_torch : trial.make;
  if (std::exchange(encoded_, &make) != &make) call_ = call_to_time(make());
  call_.is_private = trial.is_private;
  return call_;
}

std::optional<Outcome> Timer::run(Side side, const protocol::Call& call) {
  WorkerPool& workers = workers_of(side);
  const protocol::Call* const sent = &call;
  std::optional<Outcome> outcome;
  // A timed call runs at least twice.
  const double timeout = workers.timeout * (call.purpose == protocol::Purpose::Time ? 3 : 1);
  if (!is_out_of_time())
    workers.runners.front().run({&sent, 1}, {&outcome, 1}, {timeout, backend().deadline});
  return outcome;
}

std::optional<Outcome> Timer::outcome_of(Side side, const Trial& trial,
                                         const PreparedCase& prepared) {
  Backend& backend = side == Side::Own ? *contestants_.own : *contestants_.old;
  // Any other keeps its worker even if it is large, as that may have compiled it.
  const bool may_do_harm = trial.is_stored || backend.rules.hazard_of(prepared) != nullptr;
  return may_do_harm && !is_out_of_time() ? backend.run_one(prepared, backend.workers.timeout)
                                          : run(side, prepared.call());
}

std::optional<Assessment> Timer::assess_old(const Trial& trial, const PreparedCase& prepared) {
  Backend* const old = contestants_.old;
  if (old == nullptr || !old->supports(prepared)) return std::nullopt;
  const std::optional<Outcome> outcome = outcome_of(Side::Old, trial, prepared);
  if (!outcome) return std::nullopt;
  return old->assess(prepared, *outcome, old->reference_for(prepared));
}

bool Timer::judge(const Trial& trial, const PreparedCase& prepared, const Outcome& outcome) {
  const ReferenceSource reference = backend().reference_for(prepared);
  const Assessment assessment = contestants_.own->assess(prepared, outcome, reference);
  const auto old = assessment.grade == Grade::Failed ? assess_old(trial, prepared) : std::nullopt;
  if (old && std::ranges::all_of(assessment.failure, [&](const FailureMode& each) {
        return find_mode(old->failure, each.symptom) != nullptr;
      })) {
    ++wrong_before_;
    return false;
  }
  collector_.record({prepared, outcome, reference, assessment, {}});
  collector_.count_postponed();
  return is_right(prepared, assessment);
}

bool Timer::measure(Trial& trial) {
  if (!trial.is_right && !is_out_of_time()) {
    const PreparedCase prepared(trial.make());
    const Case& test_case = prepared.test_case();
    const std::optional<Outcome> outcome = outcome_of(Side::Own, trial, prepared);
    trial.is_right = outcome && judge(trial, prepared, *outcome);
    if (!*trial.is_right || !test_case.steps.empty() || test_case.transform != Transform::None)
      return false;
    if (const auto old = assess_old(trial, prepared); old && is_right(prepared, *old))
      right_on_old_.insert(&trial);
    if (time(trial, Side::Own)) time(trial, Side::Cpu);
  }
  return !trial.seconds.empty() && trial.is_right == true;
}

bool Timer::time(Trial& trial, Side side) {
  if (side == Side::Torch && contestants_.torch == nullptr) return false;
  const std::optional<Outcome> outcome = run(side, timed_call(trial, side));
  if (!outcome) return false;
  if (outcome->status != Status::Completed) {
    if (side == Side::Own) trial.is_right = judge(trial, PreparedCase(trial.make()), *outcome);
    return false;
  }
  for (const auto& [pass, seconds] : {std::pair(Phase::Forward, outcome->forward_seconds),
                                      {Phase::Backward, outcome->backward_seconds}}) {
    if (seconds > 0) trial.seconds[{side, pass}].push_back(seconds);
  }
  return true;
}

bool Timer::time_in_turn(Trial& trial, int rounds) {
  if (!right_on_old_.contains(&trial)) return false;
  for (int round = 0; round < rounds; ++round) {
    // Neither always finds the caches as the other has left them.
    const auto [first, second] =
        round % 2 == 0 ? std::pair(Side::Old, Side::Own) : std::pair(Side::Own, Side::Old);
    if (!time(trial, first) || !time(trial, second)) return false;
    for (const Phase pass : kPasses) {
      if (trial.best(Side::Own, pass) == 0 || trial.best(Side::Old, pass) == 0) continue;
      trial.ratios[pass].push_back(trial.seconds[{Side::Own, pass}].back() /
                                   trial.seconds[{Side::Old, pass}].back());
    }
  }
  return true;
}

void Timer::restart_builds(const Trial& trial) {
  for (const Side side : {Side::Own, Side::Old})
    workers_of(side).runners.front().discard_worker_for(timed_call(trial, side));
}

}  // namespace bagcheck::timing
