#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "run/run.hpp"
#include "support/split_mix.hpp"
#include "tests/helpers/samples.hpp"

// A backend without a process: it answers from the oracle, and planted faults spoil the answers.
namespace bagcheck::test {

/// What a worker process remembers until it is replaced.
struct FakeWorker {
  std::optional<Case> previous;
  bool poisoned = false;
};

struct FakeCall {
  const Case& test_case;
  Features features;
  FakeWorker& worker;
};

using Fault = std::function<void(const FakeCall&, Outcome&)>;

/// Makes the outcome show the kind of failure, if it has what that takes.
void spoil(Outcome& outcome, Kind kind);

/// Spoils the cases that match the filter.
Fault planted(Kind kind, std::string_view filter);

/// Changes each element of the result, in the cases that match the filter.
Fault bending(ResultName name, std::string_view filter, std::function<double(double)> bend);

Fault loses_max_gradient(std::int64_t row);

/// `random` must outlive the fault.
Fault by_chance(double probability, SplitMix& random, Fault fault);

struct FakeBackend {
  std::vector<Fault> faults{};
  std::vector<Fault> reference_faults{};
  Profile profile = {.name = "fake", .launch = {.device = "fake"}};
  BackendOptions options{};
  /// How often the backend has crashed or hung, shrinking included.
  std::atomic<int> deaths = 0;

  Report run(const RunPlan& plan);
  /// On this many small generated cases.
  Report run(std::int64_t cases, std::uint64_t seed = 0) { return run(small_plan(cases, seed)); }

  static RunPlan small_plan(std::int64_t cases, std::uint64_t seed = 0);
  RunnerFactory factory();
};

}  // namespace bagcheck::test
