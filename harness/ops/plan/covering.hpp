#pragma once

#include <optional>
#include <vector>

#include "model/coverage.hpp"
#include "ops/plan/choice_space.hpp"

namespace bagcheck {

/// The valid pairs of choices, and triples of main choices, that no sharp case has had yet.
class Covering {
 public:
  Covering(const ChoiceSpace& space, SplitMix& random);

  /// What a case that aims at the next open combination may be drawn from; null once each is
  /// covered or has been tried for long enough.
  std::optional<ChoiceSet> next_aim();

  /// Records a sharp case. One that is planned but filtered out of the run leaves holes.
  void credit(const ChoiceSet& choices, bool selected);

  /// Adds this operator's figures and holes.
  void tally(std::string_view op, Coverage& coverage) const;

 private:
  struct Combination {
    ChoiceSet values;
    /// All that may go with the values, less the blunt choices that they do not force.
    ChoiceSet sharp;
  };
  void add_if_valid(const ChoiceSet& values);

  const ChoiceSpace& space_;
  std::vector<Combination> open_;
  std::vector<Combination> missed_;
  CoverageCount pairs_;
  CoverageCount triples_;
  int attempts_ = 0;
};

}  // namespace bagcheck
