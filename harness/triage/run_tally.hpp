#pragma once

#include <optional>
#include <vector>

#include "core/failure.hpp"
#include "core/outcome.hpp"

namespace bagcheck {

/// Sums up how one case has failed in several runs.
class RunTally {
 public:
  /// `ending` is all that went wrong in the run. A crash in it, say, hides the wrong values that it
  /// would have had, and so says nothing of how often those come.
  void add(const Failure& failure, const Failure& ending, const Outcome& outcome);

  /// Each symptom of any run, with the wrong values of the usual one.
  Failure failure() const;
  /// The failing run that most others are like. There must be one.
  const Outcome& usual() const { return usual_; }

 private:
  void vote(const Failure& failure, const Outcome& outcome);

  Failure modes_;
  std::vector<Failure> endings_;
  Failure usual_failure_;
  Outcome usual_;
  int lead_ = 0;
};

}  // namespace bagcheck
