#pragma once

#include "golden/difference.hpp"
#include "run/run.hpp"

namespace bagcheck::golden {

struct CheckPlan {
  /// Of the file, for the commands that reproduce the findings.
  std::string path;
  Match match = Match::Bounded;
  bool fail_fast = false;
  LostCoverage lost_coverage = LostCoverage::Fails;
  std::function<void(const Progress&)> on_progress{};
};

/// Runs the stored cases on every backend. A case passes if it gives what is stored, right or
/// wrong.
Report check(Session& session, const File& file, const CheckPlan& plan);

}  // namespace bagcheck::golden
