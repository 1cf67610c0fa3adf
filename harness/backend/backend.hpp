#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "judge/assessment.hpp"
#include "ops/capability.hpp"
#include "runner/routing_runner.hpp"

namespace bagcheck {

/// The runners that run one launch side by side.
struct WorkerPool {
  WorkerPool(const RunnerFactory& factory, Launch launch, int jobs, double startup_timeout,
             double timeout);

  enum class Worker { Warm, Fresh };
  /// Runs the case's prelude and then the case. Null on an interrupt.
  std::optional<Outcome> run_one(const PreparedCase& prepared, double time_limit);
  /// So that the next call's time is its own.
  void start_worker(Worker worker, const PreparedCase& next);
  void discard_worker_for(const PreparedCase& prepared) {
    runners.front().discard_worker_for(prepared.call());
  }

  Launch launch;
  double timeout;
  std::vector<RoutingRunner> runners;
};

/// The CPU of the backend's own torch. Backends with one torch share it. It runs only the cases
/// that it is asked for, as the oracle alone decides that a case passes.
class Reference {
 public:
  explicit Reference(WorkerPool workers) : workers_(std::move(workers)) {}

  WorkerPool& workers() { return workers_; }
  /// Why it is out of service, or "".
  const std::string& outage() const { return outage_; }
  std::optional<Outcome> run_one(const PreparedCase& prepared, bool hazardous);

 private:
  WorkerPool workers_;
  int hangs_ = 0;
  std::string outage_;
};

struct Backend {
  Profile profile;
  WorkerPool workers;
  std::shared_ptr<Reference> reference;
  Hello hello{};
  JudgingRules rules{};
  /// Set by --time. Shrinking ends before it too.
  Clock::time_point deadline = Clock::time_point::max();

  /// Of the time that is left, what one failure may take. The rest is for the others.
  double share_for_shrinking = 0.75;
  /// Set if its profile asks for fewer generated cases than the run has.
  std::optional<std::int64_t> generated_cases{};
  /// For each capability that was in doubt, by name.
  std::map<std::string, std::string> plainest_errors{};

  bool is_out_of_time() const { return Clock::now() >= deadline; }
  /// The moment by which this share of the time that is left will have passed.
  Clock::time_point after_share_of_time_left(double share) const;

  /// Whether the case may leave its worker unfit for others.
  bool is_hazardous(const PreparedCase& prepared) const;
  /// Its entry does not define the case's operator, or would leave the call to PyTorch's own CPU.
  bool lacks_operator(const PreparedCase& prepared) const;
  bool claims(const PreparedCase& prepared) const;
  /// The profile lists the case as unsupported, or the entry lacks its operator.
  bool excludes(const PreparedCase& prepared) const;
  /// The same as conditions, so that such cases need not be generated.
  std::vector<Condition> exclusions() const;
  /// It is not excluded, the runner can make the call, and the machine has the memory.
  bool supports(const PreparedCase& prepared) const;
  /// A hazardous case's worker is discarded afterwards.
  std::optional<Outcome> run_one(const PreparedCase& prepared, double time_limit);
  /// Runs the case on the reference when it is first called. The case must outlive it.
  ReferenceSource reference_for(const PreparedCase& prepared) const;
  /// Judges an outcome. An error in an optional case makes it try the capability's plainest one.
  Assessment assess(const PreparedCase& prepared, const Outcome& outcome,
                    const ReferenceSource& reference, const Failure* settled = nullptr);
  /// Empty if it does not raise.
  std::string error_of_plainest_case(const Capability& capability, const Case& example);
  /// The ATen embedding operators that run for the case. A call that
  /// dies leaves no trace, so the CPU reference's is taken unless an entry makes the call.
  std::vector<std::string> trace(const Case& test_case, bool dies);
  /// With who it is, and no results yet.
  BackendReport blank_report() const;
};

/// The runner's own error, and what to try.
std::string unusable_message(const Profile& profile, std::string_view cause);

std::string missing_operator_notice(std::string_view op);
/// For a case with tensor files that the host or the device has no memory for.
std::string out_of_memory_notice(const PreparedCase& prepared);

struct BackendOptions {
  int jobs = 1;
  /// In place of each profile's own.
  std::optional<double> timeout;
  bool strict = false;
};

/// Starts backends, which then load torch side by side until they are awaited.
class BackendStarter {
 public:
  BackendStarter(RunnerFactory factory, BackendOptions options)
      : factory_(std::move(factory)), options_(options) {}

  /// Both throw RunError, with what to try, if the backend is not usable.
  std::unique_ptr<Backend> start(Profile profile);
  void await(Backend& backend) const;

 private:
  RunnerFactory factory_;
  BackendOptions options_;
  std::vector<std::shared_ptr<Reference>> references_;
};

}  // namespace bagcheck
