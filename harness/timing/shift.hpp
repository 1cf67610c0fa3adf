#pragma once

#include <vector>

#include "results/timings.hpp"

namespace bagcheck::timing {

/// Of so many rounds, the second lowest and the second highest hold the median 96 times in 100.
inline constexpr int kRoundsOfASeries = 9;

/// What ratios of times say, whatever the distribution of their noise. There must be at least one.
Shift shift_of(std::vector<double> ratios, double threshold);

}  // namespace bagcheck::timing
