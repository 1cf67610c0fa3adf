#pragma once

#include <set>
#include <vector>

#include "golden/difference.hpp"
#include "run/executor.hpp"

namespace bagcheck::golden {

struct EntryChange {
  /// Empty if the case came out as stored.
  std::vector<Difference> differences;
  /// The expectation by which they do not fail the check.
  const Expectation* excuse = nullptr;
  /// What was stored is wrong, and the new result right.
  bool is_fix = false;
};

/// Holds a case that has run against its stored entry, by the rules of the baseline.
class EntryJudge {
 public:
  EntryJudge(Backend& backend, const File& file, Match match);

  bool is_same_backend() const { return file_.backend == backend_.profile.name; }
  EntryChange change_of(const Entry& entry, const Observation& observation);

 private:
  bool is_known_to_vary(const Entry& entry, const Observation& observation);
  const Expectation* excuse_for(const Assessment& assessment) const;

  Backend& backend_;
  const File& file_;
  Match match_;
  /// Those of the entries that did not come out the same when they were repeated.
  std::set<std::pair<const Signature*, Symptom>> unstable_;
};

}  // namespace bagcheck::golden
