#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "generate/gen_fwd.hpp"
#include "support/names.hpp"

namespace bagcheck {

/// One bit for each value of each dimension.
using ChoiceSet = std::bitset<128>;

/// One thing that a generator decides.
struct Dimension {
  std::string_view name;
  Names values;
  /// How often each value is drawn; 0 for never.
  std::vector<int> weights;
  /// Triples of main dimensions are covered, not only pairs.
  bool main = false;
};

/// The index of one of its values, by their weights.
rc::Gen<std::size_t> any_value_of(const Dimension& dimension);

/// A generator's choices and the rules of which go together.
class ChoiceSpace {
 public:
  explicit ChoiceSpace(std::vector<Dimension> dimensions);

  const std::vector<Dimension>& dimensions() const { return dimensions_; }
  std::size_t bit(std::size_t dimension, std::size_t value) const {
    return first_bit_[dimension] + value;
  }
  const ChoiceSet& values_of(std::size_t dimension) const { return values_of_[dimension]; }
  const ChoiceSet& everything() const { return everything_; }
  /// Values that hide faults in the rest of a case, such as having no backward.
  const ChoiceSet& masking() const { return masking_; }
  /// Values that make a case slow to run.
  const ChoiceSet& costly() const { return costly_; }

  /// Each of `these` goes only with the values of `those`, in the dimensions that `those` touches.
  void require(const ChoiceSet& these, const ChoiceSet& those);
  /// No case has one of `values` in each of the dimensions that they touch.
  void forbid(const ChoiceSet& values);
  void ban(const ChoiceSet& values) { everything_ &= ~values; }
  void mark_masking(const ChoiceSet& values) { masking_ |= values; }
  void mark_costly(const ChoiceSet& values) { costly_ |= values; }

  /// `allowed` limited to `values` in the dimensions that those touch.
  ChoiceSet pinned(ChoiceSet allowed, const ChoiceSet& values) const;
  /// What two sets of pinned values both allow; null if that is nothing.
  std::optional<ChoiceSet> intersection(const ChoiceSet& one, const ChoiceSet& other) const;
  /// Without the values that cannot occur; null if no case is possible.
  std::optional<ChoiceSet> narrowed(const ChoiceSet& allowed) const;
  /// A narrowed set without `unwanted`, in as many dimensions as a case can do without them.
  ChoiceSet avoiding(ChoiceSet allowed, const ChoiceSet& unwanted) const;
  /// One value for each dimension, all of which go together. The space must outlive it.
  rc::Gen<ChoiceSet> any_choices(const ChoiceSet& allowed) const;

  /// The value that a drawn set has in the dimension.
  std::size_t value_in(const ChoiceSet& drawn, std::size_t dimension) const;
  /// "mode=max, dtype=float16"
  std::string describe(const ChoiceSet& values) const;

 private:
  /// A forbidden set, dimension by dimension.
  using Forbidden = std::vector<std::pair<std::size_t, ChoiceSet>>;
  /// Whether each pick rules out at once what cannot follow it, which is slower.
  enum class Lookahead { Off, On };

  ChoiceSet propagated(ChoiceSet allowed) const;
  /// The first that a case within `allowed` could still run into, or null.
  const Forbidden* first_in_reach(const ChoiceSet& allowed) const;
  std::optional<ChoiceSet> try_choices(ChoiceSet allowed, rc::Random& random,
                                       Lookahead lookahead) const;

  std::vector<Dimension> dimensions_;
  std::vector<std::size_t> first_bit_;
  std::vector<ChoiceSet> values_of_;
  /// For each bit, those that may be drawn beside it.
  std::vector<ChoiceSet> goes_with_;
  std::vector<Forbidden> forbidden_;
  ChoiceSet everything_;
  ChoiceSet masking_;
  ChoiceSet costly_;
};

}  // namespace bagcheck
