#pragma once

#include "timing/timer.hpp"

namespace bagcheck::timing {

/// The rounds that each case gets at first.
inline constexpr int kFirstRounds = 3;

/// Times again each case whose rounds so far leave doubt, worst first, and sets the trials' trends.
/// A slowdown that none of `findings` covers is added to them, once it repeats in new processes.
void settle_comparison(Timer& timer, double threshold, std::string_view old_name,
                       std::vector<Finding>& findings);

}  // namespace bagcheck::timing
