#pragma once

#include <set>
#include <vector>

#include "golden/difference.hpp"
#include "run/executor.hpp"

namespace bagcheck::golden {

struct EntryChange {
  /// Empty if the case came out as stored.
  std::vector<Difference> differences;
  /// If set, the differences are an expected failure.
  const Expectation* expectation = nullptr;
  /// What was stored is wrong, and the new result right.
  bool is_fix = false;
};

/// Compares a case that has run with its stored entry, by the same rules as for a baseline.
class EntryJudge {
 public:
  EntryJudge(Backend& backend, const File& file, Match match);

  bool is_same_backend() const { return file_.backend == backend_.profile.name; }
  EntryChange change_of(const Entry& entry, const Observation& observation);

 private:
  bool is_known_to_vary(const Entry& entry, const Observation& observation);
  const Expectation* expectation_for(const Assessment& assessment) const;

  Backend& backend_;
  const File& file_;
  Match match_;
  /// The operators and symptoms of the entries whose failure varied when it was repeated.
  std::set<std::pair<const Signature*, Symptom>> unstable_;
};

}  // namespace bagcheck::golden
