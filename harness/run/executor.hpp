#pragma once

#include <functional>
#include <span>

#include "backend/backend.hpp"
#include "backend/observation.hpp"
#include "run/case_source.hpp"

namespace bagcheck {

/// Takes in what one backend does, case by case and in order. It may use the backend meanwhile.
class Recorder {
 public:
  virtual ~Recorder() = default;

  virtual void record(const Observation& observation) = 0;
  virtual void record_unsupported(const PreparedCase& prepared) = 0;
  /// The case's capability is missing, or it had no runner, or it did not reach the backend.
  virtual void record_declined(const Observation& observation) {
    record_unsupported(observation.prepared);
  }
  /// Whether the case is so sure to cost a worker that it need not be run.
  virtual bool presumes(const PreparedCase& /*prepared*/) const { return false; }
  virtual void record_presumed(const PreparedCase& /*prepared*/) {}
  /// How long before the deadline the cases should end, for what it still has to do.
  virtual Seconds time_needed() const { return {}; }
  /// Ends the whole run, as --fail-fast does.
  virtual bool wants_to_stop() const { return false; }
};

struct BackendUnderTest {
  Backend* backend;
  Recorder* recorder;
};

struct Schedule {
  /// Without a deadline it is not adapted to the speed, so that a run is the same every time.
  std::size_t batch_size = 256;
  /// The run ends then. Its first batch has one timeout at least.
  Clock::time_point deadline = Clock::time_point::max();
  /// Called after each batch, with how many of its cases every backend has recorded.
  std::function<void(const Batch&, std::size_t recorded)> on_batch;
};

/// Runs every case on every backend at the same time, while the next batch
/// is generated. False if it ended early, on an interrupt or at a recorder's wish.
bool execute(CaseSource& source, std::span<const BackendUnderTest> backends_under_test,
             const Schedule& schedule);

}  // namespace bagcheck
