#pragma once

#include <map>
#include <set>

#include "run/executor.hpp"
#include "run/own_cases.hpp"
#include "run/postponed_failures.hpp"
#include "run/restart_budget.hpp"
#include "triage/causes.hpp"

namespace bagcheck {

struct CollectorOptions {
  /// If off, a failure's finding holds its case as it is.
  bool investigate = true;
  /// Set for --fail-fast: whether a failure, which is counted under the finding, ends the run.
  std::function<bool(const Finding&, const Observation&)> is_fatal;
  /// Sees each case that was run.
  std::function<void(Backend&, const Observation&)> observer;
  CauseFinder::Listener on_investigation{};
  /// What the gate will compare with, or null.
  const Record* baseline = nullptr;
  /// These invalid cases run even if each costs a worker.
  CaseKeys always_run{};
  /// Those of --named.
  CaseKeys own{};
};

/// For `is_fatal`, where there is no baseline.
inline bool is_unexpected(const Finding& finding, const Observation& /*observation*/) {
  return !finding.expected;
}

/// Keeps one backend's report: counts each case, and notes how it came out.
class FindingCollector final : public Recorder {
 public:
  FindingCollector(Backend& backend, CollectorOptions options);

  /// Runs the witness of each expectation, and notes those that pass. Returns how many it had no
  /// time for. One that needs a second runner waits until a case of its expectation has run there.
  std::int64_t check_witnesses();

  void record(const Observation& observation) override;
  void record_unsupported(const PreparedCase& prepared) override;
  void record_declined(const Observation& observation) override { record(observation); }
  bool presumes(const PreparedCase& prepared) const override;
  void record_presumed(const PreparedCase& prepared) override;
  Seconds time_needed() const override { return postponed_.time_needed(); }
  bool wants_to_stop() const override { return stopped_; }

  /// Investigates the failures that were kept for later.
  void count_postponed();

  const BackendReport& report() const { return report_; }
  BackendReport finish() &&;

 private:
  void check_witness(const Expectation& expectation, const PreparedCase& witness);
  void check_waiting_witnesses(const PreparedCase& prepared);
  Care care_for(const Observation& observation) const;
  void count(const Observation& observation);
  CauseFinder::Cause record_failure(const Observation& observation);
  void record_allowed_error(const Observation& observation);
  void record_pass(const Observation& observation);
  void note(const std::string& notice);
  void remark(const std::string& notice);
  bool skips_refusal(const PreparedCase& prepared) const;
  bool keeps_outcome_of(const PreparedCase& prepared) const;

  Backend& backend_;
  CollectorOptions options_;
  BackendReport report_;
  Repeater repeater_{backend_, options_.baseline};
  CauseFinder causes_{backend_, repeater_, report_.findings, options_.on_investigation};
  RestartBudget restarts_{backend_, report_.findings, options_.baseline};
  PostponedFailures postponed_{backend_};
  OwnCaseTally own_cases_{backend_, options_.own};
  std::vector<const Expectation*> waiting_witnesses_;
  std::int64_t skipped_refusals_ = 0;
  bool stopped_ = false;
};

}  // namespace bagcheck
