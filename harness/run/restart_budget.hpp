#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "backend/backend.hpp"
#include "backend/observation.hpp"
#include "triage/causes.hpp"

namespace bagcheck {

/// A crash, a hang and an error that poisons the device each cost a new worker. This decides which
/// further cases are not worth one.
class RestartBudget {
 public:
  using Cause = CauseFinder::Cause;

  /// `baseline` may be null.
  RestartBudget(const Backend& backend, const std::vector<Finding>& findings,
                const Record* baseline)
      : backend_(backend), findings_(findings), baseline_(baseline) {}

  /// `cause` is null unless the case failed.
  void note(const Observation& observation, std::optional<Cause> cause);

  /// The finding whose cases have cost enough workers for this one to be counted under it unseen.
  std::optional<Cause> presumed_cause(const PreparedCase& prepared) const;
  /// Whether the kernel that an invalid case goes to has been seen to refuse its kind of input.
  bool has_seen_refusal(const PreparedCase& prepared) const;

 private:
  /// What the cases of one finding have cost.
  struct Losses {
    std::int64_t workers = 0;
    /// Of those, by cases that passed before and fail every time now.
    std::int64_t by_regressions = 0;
    /// The costliest.
    Status status = Status::Raised;
    /// A case in the finding's scope has lived.
    bool any_survivor = false;
  };
  /// An operator and a broken rule, and then some of a case's features.
  using Path = std::vector<std::int64_t>;

  bool passed_before(const PreparedCase& prepared) const;
  void note_refusal(const PreparedCase& prepared);

  const Backend& backend_;
  const std::vector<Finding>& findings_;
  const Record* baseline_;
  /// Invalid cases count apart from valid ones, as they may never get to the bug.
  std::map<std::pair<Cause, bool>, Losses> losses_;
  /// For each hazardous expectation, the cause of its latest failure, and how many it has had.
  std::map<const Expectation*, std::pair<Cause, std::int64_t>> hazards_;
  std::set<Path> refusing_paths_;
  std::int64_t fatal_refusals_ = 0;
};

}  // namespace bagcheck
