#include "timing/shift.hpp"

#include <algorithm>
#include <cmath>

namespace bagcheck::timing {

Shift shift_of(std::vector<double> ratios, double threshold) {
  std::ranges::sort(ratios);
  const bool is_series = std::ssize(ratios) >= kRoundsOfASeries;
  const std::size_t outliers = is_series ? 1 : 0;
  Shift shift{ratios[ratios.size() / 2], ratios[outliers], ratios[ratios.size() - 1 - outliers]};
  // Two processes of one build differ a little for as long as they live, so the interval must also
  // clear half of the way to the threshold.
  const double noise = std::sqrt(threshold);
  if (is_series && shift.ratio > threshold && shift.low > noise) {
    shift.trend = Trend::Slower;
  } else if (is_series && shift.ratio < 1 / threshold && shift.high < 1 / noise) {
    shift.trend = Trend::Faster;
  } else if (shift.high <= threshold) {
    shift.trend = Trend::Same;
  }
  return shift;
}

}  // namespace bagcheck::timing
