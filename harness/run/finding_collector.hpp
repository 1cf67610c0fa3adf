#pragma once

#include <map>
#include <set>

#include "run/executor.hpp"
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
  /// These invalid cases run even if each costs a worker.
  CaseKeys always_run{};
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
  void record_declined(const Observation& observation) override;
  bool presumes(const PreparedCase& prepared) const override {
    return repeats_fatal_refusal(prepared) || presumed_cause(prepared).has_value();
  }
  void record_presumed(const PreparedCase& prepared) override;
  bool wants_to_stop() const override { return stopped_; }

  const BackendReport& report() const { return report_; }
  BackendReport finish() &&;

 private:
  using Cause = CauseFinder::Cause;

  struct Deaths {
    std::int64_t crashes = 0;
    std::int64_t hangs = 0;
    /// A case in the finding's scope has lived.
    bool any_survivor = false;

    /// Whether the finding's other cases are taken to die as well.
    bool suffice_for(const Finding& finding) const;
  };

  void check_witness(const Expectation& entry, const PreparedCase& witness);
  void check_waiting_witnesses(const PreparedCase& prepared);
  const Finding& record_failure(const Observation& observation);
  void record_pass(const Observation& observation);
  void note_poisoning_bugs(const Observation& observation);
  void note(const std::string& notice);
  Repeat repeat(const Observation& observation);
  std::optional<Cause> presumed_cause(const PreparedCase& prepared) const;
  bool repeats_fatal_refusal(const PreparedCase& prepared) const;
  bool keeps_outcome_of(const PreparedCase& prepared) const;

  Backend& backend_;
  CollectorOptions options_;
  BackendReport report_;
  CauseFinder causes_{backend_, report_.findings, options_.on_investigation};
  /// For each hazardous expectation, the cause of its latest failure, and how many it has had.
  std::map<const Expectation*, std::pair<Cause, std::int64_t>> hazards_;
  std::vector<const Expectation*> waiting_witnesses_;
  /// Of the unexpected findings that have had any.
  std::map<Cause, Deaths> deaths_;
  /// How many errors in a row came again when they were repeated.
  std::map<std::pair<const Signature*, Phase>, int> repeated_errors_;
  /// The operators and rules whose refusal has cost a worker, and the cases skipped for that.
  std::set<std::pair<const Signature*, std::string_view>> fatal_refusals_;
  /// Bugs of PyTorch's frontend that hand the kernel invalid input, with the same cost.
  std::set<const Expectation*> poisoning_bugs_;
  std::int64_t skipped_refusals_ = 0;
  bool stopped_ = false;
};

}  // namespace bagcheck
