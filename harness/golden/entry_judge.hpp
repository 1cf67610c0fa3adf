#pragma once

#include <vector>

#include "golden/difference.hpp"
#include "run/executor.hpp"
#include "triage/repeat.hpp"

namespace bagcheck::golden {

struct EntryChange {
  /// Empty if the case came out as stored.
  std::vector<Difference> differences;
  /// If set, the differences are an expected failure.
  const Expectation* expectation = nullptr;
  /// What was stored is wrong, and the new result right.
  bool is_fix = false;
};

/// Compares a case that has run with its stored entry. A flaky failure goes by the same rules as
/// against a baseline.
class EntryJudge {
 public:
  EntryJudge(Backend& backend, const File& file, Match match);

  const Record& record() const { return record_; }
  bool is_same_backend() const { return file_.backend == backend_.profile.name; }

  /// The case after as many runs as a difference takes to be sure. Valid until the next call.
  Observation settle(const Entry& entry, const Observation& first);
  EntryChange change_of(const Entry& entry, const Observation& observation) const;

 private:
  const Expectation* expectation_for(const Assessment& assessment) const;

  Backend& backend_;
  const File& file_;
  Match match_;
  Record record_;
  Repeater repeater_{backend_, &record_};
};

}  // namespace bagcheck::golden
