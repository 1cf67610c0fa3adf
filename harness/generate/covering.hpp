#pragma once

#include <optional>
#include <vector>

#include "generate/choice_space.hpp"
#include "generate/coverage.hpp"

namespace bagcheck {

/// The valid pairs of choices, and triples of main choices, that no case has covered yet.
class Covering {
 public:
  Covering(const ChoiceSpace& space, Draw& draw);

  /// The choices for a case that has the next open combination, and many others; null once each is
  /// covered or has been tried for long enough.
  std::optional<ChoiceSet> next_choices(Draw& draw);

  /// Choices that cover as many open pairs as a short search finds, whatever they cost.
  std::optional<ChoiceSet> densest_choices(Draw& draw) const;

  /// Records a covering case. One that the run cannot use leaves holes.
  void credit(const ChoiceSet& choices, bool selected);

  /// Adds this operator's figures and holes.
  void tally(std::string_view op, Coverage& coverage) const;

 private:
  struct Combination {
    ChoiceSet values;
    /// All that may go with the values, less the masking choices that they do not force.
    ChoiceSet compatible;

    bool occurs_in(const ChoiceSet& choices) const { return (choices & ~compatible).none(); }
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
