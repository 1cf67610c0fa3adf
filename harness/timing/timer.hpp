#pragma once

#include <deque>
#include <map>

#include "run/finding_collector.hpp"
#include "timing/workload.hpp"

namespace bagcheck::timing {

inline constexpr std::array kPasses = {Phase::Forward, Phase::Backward};

/// Who runs a case.
enum class Side {
  Own,
  Old,
  Cpu,
  Torch  ///< PyTorch's kernel on the backend's device.
};

/// One case, and all the times that it has taken. The case is made anew for each use, as hundreds
/// of them would not fit in memory.
struct Trial {
  /// 0 if that pass was not timed.
  double best(Side side, Phase pass) const;
  double median(Side side, Phase pass) const;
  /// What a pass must read and write; 0 if that is not known.
  double bytes(Phase pass) const;
  /// "4096 x 64, 8192 indices"
  std::string shape() const;

  std::function<Case()> make;
  /// Empty if PyTorch takes the same case.
  std::function<Case()> make_for_torch;
  Features features;
  /// Empty for one that is not reported.
  std::string name{};
  bool searched = false;
  /// It is from a case file.
  bool is_stored = false;
  bool is_private = false;
  /// Null until it has been judged.
  std::optional<bool> is_right{};
  std::map<std::pair<Side, Phase>, std::vector<double>> seconds{};
  /// Its own time over the old build's, for each round in which they took turns.
  std::map<Phase, std::vector<double>> ratios{};
  std::map<Phase, Trend> trends{};
};

/// The backends of one benchmark. The last two may be null.
struct Contestants {
  Backend* own;
  Backend* old;
  /// The backend's device without its entry.
  Backend* torch;
};

/// Judges cases and times them, one runner at a time, until the backend's deadline.
class Timer {
 public:
  Timer(Contestants contestants, FindingCollector& collector)
      : contestants_(contestants), collector_(collector) {}

  const Backend& backend() const { return *contestants_.own; }
  bool has_old() const { return contestants_.old != nullptr; }
  bool is_out_of_time() const;
  std::deque<Trial>& trials() { return trials_; }
  /// How many cases are wrong on both builds alike.
  std::int64_t wrong_before() const { return wrong_before_; }
  /// From now on, workloads are smaller by this factor.
  void reduce_workloads(std::int64_t factor) { reduction_ = factor; }

  /// Nothing runs yet. Null if it is no valid case that the backend supports. Equal cases share a
  /// trial.
  Trial* trial_of(const Workload& whole);
  /// Null if the backend does not support it.
  Trial* trial_of(const Case& test_case);

  /// Judges it the first time, and times it on the backend and the CPU if it is right. True if it
  /// has a time.
  bool measure(Trial& trial);
  /// One more round. False if there is no time from it.
  bool time(Trial& trial, Side side);
  /// Rounds in which the two builds take turns. False if the old build gives no time.
  bool time_in_turn(Trial& trial, int rounds);
  /// So that no luck with memory or cores carries over.
  void restart_builds(const Trial& trial);

 private:
  /// A case is usually wanted several times in a row.
  const std::optional<Case>& recent_case_of(const Workload& workload);
  WorkerPool& workers_of(Side side) const;
  const protocol::Call& timed_call(const Trial& trial, Side side);
  std::optional<Outcome> run(Side side, const protocol::Call& call);
  /// Runs the case once, to judge it. Null if time has run out.
  std::optional<Outcome> outcome_of(Side side, const Trial& trial, const PreparedCase& prepared);
  /// Of the old build. Null if it cannot run the case.
  std::optional<Assessment> assess_old(const Trial& trial, const PreparedCase& prepared);
  /// Whether it is right. A failure is a finding, unless the old build fails in the same way.
  bool judge(const Trial& trial, const PreparedCase& prepared, const Outcome& outcome);

  Contestants contestants_;
  FindingCollector& collector_;
  std::int64_t reduction_ = 1;
  std::int64_t wrong_before_ = 0;
  std::deque<Trial> trials_;
  std::map<Workload, Trial*> by_workload_;
  std::map<CaseKey, Trial*> by_key_;
  std::set<const Trial*> right_on_old_;
  std::optional<Workload> recent_workload_;
  std::optional<Case> recent_case_;
  const std::function<Case()>* encoded_ = nullptr;
  protocol::Call call_;
};

}  // namespace bagcheck::timing
