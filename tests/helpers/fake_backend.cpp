#include "tests/helpers/fake_backend.hpp"

#include "support/split_mix.hpp"

#include <cmath>
#include <memory>

namespace bagcheck::test {
namespace {

class FakeRunner final : public Runner {
 public:
  /// `deaths` is null where they are not counted.
  FakeRunner(const std::vector<Fault>& faults, std::atomic<int>* deaths)
      : faults_(faults), deaths_(deaths) {}

  const Hello& hello() override { return hello_; }
  DispatchTables dispatch(const std::vector<std::string>& /*operators*/) override { return {}; }
  void discard_worker() override { worker_ = {}; }

  std::vector<Outcome> run(std::span<const protocol::Call* const> calls,
                           TimeLimits /*limits*/) override {
    std::vector<Outcome> outcomes;
    for (const protocol::Call* call : calls) {
      if (!outcomes.emplace_back(answer(call->test_case)).died()) continue;
      if (deaths_ != nullptr) ++*deaths_;
      discard_worker();
      break;
    }
    return outcomes;
  }

 private:
  Outcome answer(const Case& test_case) {
    Outcome outcome = right_outcome(test_case);
    outcome.forward = outcome.backward = Execution::Native;
    if (faults_.empty()) return outcome;
    const FakeCall call{test_case, features_for(test_case), worker_};
    for (const Fault& fault : faults_) fault(call, outcome);
    worker_.previous = test_case;
    return outcome;
  }

  const std::vector<Fault>& faults_;
  std::atomic<int>* deaths_;
  Hello hello_{.environment = {{"torch", "2.14.1"}}, .tracks_fallback = true};
  FakeWorker worker_;
};

/// Far outside any bound, whatever the size of the terms.
void spoil_values(Outcome& outcome, const ResultName& name) {
  for (Result& result : outcome.results) {
    if (result.name != name) continue;
    for (double& value : *result.values) value = std::isfinite(value) ? INFINITY : 0;
  }
}

}  // namespace

void spoil(Outcome& outcome, Kind kind) {
  switch (kind) {
    case Kind::WrongOutput:
      return spoil_values(outcome, {});
    case Kind::WrongGradient:
      return spoil_values(outcome, {Role::Gradient, "weight"});
    case Kind::UnexpectedError:
      outcome = {Status::Raised, Phase::Forward, "not implemented"};
      return;
    case Kind::MissingError:
      outcome.status = Status::Completed;
      return;
    case Kind::Crash:
      outcome = {Status::Crashed, Phase::Setup, "is killed by SIGSEGV", "last words"};
      return;
    case Kind::Hang:
      outcome = {Status::Hung, Phase::Setup, "does not answer"};
      return;
    case Kind::Fallback:
      outcome.forward = Execution::Fallback;
      return;
    default:
      throw std::logic_error("this kind cannot be planted");
  }
}

Fault planted(Kind kind, std::string_view filter) {
  return [kind, condition = when(filter)](const FakeCall& call, Outcome& outcome) {
    if (condition.matches(call.features)) spoil(outcome, kind);
  };
}

Fault bending(ResultName name, std::string_view filter, std::function<double(double)> bend) {
  return [name, condition = when(filter), bend = std::move(bend)](const FakeCall& call,
                                                                  Outcome& outcome) {
    for (Result& result : outcome.results) {
      if (result.name != name || !condition.matches(call.features)) continue;
      for (double& value : *result.values) value = rounded(bend(value), result.dtype);
    }
  };
}

Fault loses_max_gradient(std::int64_t row) {
  return [row](const FakeCall& call, Outcome& outcome) {
    for (Result& result : outcome.results) {
      if (result.name.role != Role::Gradient || !call.features.is(feature::kMode, Mode::Max) ||
          row >= result.shape[0]) {
        continue;
      }
      std::fill_n(result.values->begin() + row * result.shape[1], result.shape[1], 0);
    }
  };
}

Fault by_chance(double probability, SplitMix& random, Fault fault) {
  return [probability, &random, fault = std::move(fault)](const FakeCall& call, Outcome& outcome) {
    if (random.chance(probability)) fault(call, outcome);
  };
}

RunPlan FakeBackend::small_plan(std::int64_t cases, std::uint64_t seed) {
  return {for_plain_backend({.seed = seed, .cases = cases, .size = Size::Small})};
}

RunnerFactory FakeBackend::factory() {
  return [this](const Launch& launch, double /*startup_timeout*/) {
    return launch.device == "cpu" ? std::make_unique<FakeRunner>(reference_faults, nullptr)
                                  : std::make_unique<FakeRunner>(faults, &deaths);
  };
}

Report FakeBackend::run(const RunPlan& plan) {
  Session session({profile}, factory(), options);
  return run_suite(session, plan);
}

}  // namespace bagcheck::test
