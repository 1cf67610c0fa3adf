#pragma once

#include <map>

#include "engine/executor.hpp"

namespace bagcheck {

struct LedgerOptions {
  /// If off, a failure's finding holds its case as it is.
  bool investigate = true;
  /// Set for --fail-fast: whether a finding ends the run.
  std::function<bool(const Finding&)> is_fatal;
  /// Sees each case that was run.
  std::function<void(const Backend&, const Observation&)> observer;
};

/// Keeps one backend's report: counts each case, and puts each failure down to a cause.
class Ledger final : public Recorder {
 public:
  Ledger(Backend& backend, LedgerOptions options)
      : backend_(backend), options_(std::move(options)), report_(backend.blank_report()) {}

  /// Runs the witness of each expectation, and notes those that pass.
  void check_witnesses();

  void record(const Observation& observation) override;
  void record_unsupported(const Trial& trial) override;
  bool presumes(const Trial& trial) const override { return presumed_cause(trial).has_value(); }
  void record_presumed(const Trial& trial) override;
  bool wants_to_stop() const override { return stopped_; }

  const BackendReport& report() const { return report_; }
  BackendReport finish() &&;

 private:
  /// Positions in the report's findings.
  using Cause = std::size_t;

  struct Deaths {
    std::int64_t crashes = 0;
    std::int64_t hangs = 0;

    /// Whether the finding's other cases are taken to die as well.
    bool suffice_for(const Finding& finding) const;
  };

  Cause expected_cause(const Observation& observation);
  Cause unexpected_cause(const Observation& observation);
  std::optional<Cause> known_cause(const Observation& observation);
  std::optional<Cause> presumed_cause(const Trial& trial) const;
  Cause add(Finding finding);

  Backend& backend_;
  LedgerOptions options_;
  BackendReport report_;
  std::map<std::tuple<const Expectation*, const Signature*, Symptom>, Cause> expected_;
  /// For each hazardous expectation, the cause of its latest failure, and how many it has had.
  std::map<const Expectation*, std::pair<Cause, std::int64_t>> hazards_;
  std::map<std::pair<const Signature*, Symptom>, int> investigations_;
  /// Of the unexpected findings that have had any.
  std::map<Cause, Deaths> deaths_;
  bool stopped_ = false;
};

/// The command that runs the finding's case again.
std::string repro_command(const Finding& finding, const std::vector<std::string>& selector,
                          bool strict);

}  // namespace bagcheck
