#pragma once

#include "timing/suite.hpp"
#include "timing/timer.hpp"

namespace bagcheck::timing {

/// A cliff is a pair of cases whose times are this much further apart than their work, and than
/// they are on PyTorch's CPU.
inline constexpr double kCliff = 10;

/// Tries contrasts, and makes a finding of each cliff.
class CliffSearch {
 public:
  CliffSearch(Timer& timer, Condition only, double threshold)
      : timer_(timer), only_(std::move(only)), threshold_(threshold) {}

  void try_contrast(const NamedWorkload& base, const Contrast& contrast);

  std::vector<Finding>& findings() { return findings_; }
  /// Of the cliffs that PyTorch's CPU or the old build has too.
  const std::vector<std::string>& notices() const { return notices_; }

 private:
  /// Whether a finding that fails the run explains whatever this case would show.
  bool is_explained(const Trial& trial) const;
  void examine(const NamedWorkload& base, const Contrast& contrast, bool reversed, Phase pass);

  Timer& timer_;
  Condition only_;
  /// By how much a case must be slower than on the old build, for its cliff to be new.
  double threshold_;
  std::vector<Finding> findings_;
  std::vector<std::string> notices_;
  /// The operator, the pass and the contrast of each notice, and of each finding without a feature.
  std::set<std::tuple<std::int64_t, Phase, const Contrast*>> told_;
};

}  // namespace bagcheck::timing
