#pragma once

#include <vector>

#include "golden/difference.hpp"
#include "run/executor.hpp"
#include "triage/repeat.hpp"

namespace bagcheck::golden {

struct CaseChange {
  /// Empty if the case came out as stored.
  std::vector<Difference> differences;
  /// If set, the differences are an expected failure.
  const Expectation* expectation = nullptr;
  /// What was stored is wrong, and the new result right.
  bool is_fix = false;
};

/// Compares a case that has run with its stored stored case. A flaky failure goes by the same rules
/// as against a baseline.
class CaseJudge {
 public:
  CaseJudge(Backend& backend, const File& file, Match match);

  const Record& record() const { return record_; }
  bool is_same_backend() const { return file_.backend == backend_.profile.name; }

  /// The case after as many runs as a difference takes to be sure. Valid until the next call.
  Observation settle(const GoldenCase& stored_case, const Observation& first);
  CaseChange change_of(const GoldenCase& stored_case, const Observation& observation) const;

 private:
  const Expectation* expectation_for(const Assessment& assessment) const;

  Backend& backend_;
  const File& file_;
  Match match_;
  Record record_;
  Repeater repeater_{backend_, &record_};
};

}  // namespace bagcheck::golden
