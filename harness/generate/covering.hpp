#pragma once

#include <optional>
#include <vector>

#include "generate/choice_space.hpp"
#include "generate/coverage.hpp"

namespace bagcheck {

/// The valid pairs of choices, and triples of main choices, that no sharp case has had yet.
class Covering {
 public:
  Covering(const ChoiceSpace& space, SplitMix& random);

  /// The choices for a case that has the next open combination, and many others; null once each is
  /// covered or has been tried for long enough.
  std::optional<ChoiceSet> next_aim(SplitMix& random);

  /// Records a sharp case. One that is planned but filtered out of the run leaves holes.
  void credit(const ChoiceSet& choices, bool selected);

  /// Adds this operator's figures and holes.
  void tally(std::string_view op, Coverage& coverage) const;

 private:
  struct Combination {
    ChoiceSet values;
    /// All that may go with the values, less the blunt choices that they do not force.
    ChoiceSet sharp;

    bool occurs_in(const ChoiceSet& choices) const { return (choices & ~sharp).none(); }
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
