// What `bagcheck bench` has measured.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/case.hpp"

namespace bagcheck {

BOOST_DEFINE_ENUM_CLASS(Trend, Same, Slower, Faster,
                        Unclear  ///< The noise is too large to tell.
)

/// A time over that of the other build: the median of the rounds, and its confidence interval.
struct Shift {
  double ratio = 1;
  double low = 1;
  double high = 1;
  Trend trend = Trend::Unclear;
};

/// Of one pass of one case.
struct Timing {
  std::string name;
  /// "4096 x 64, 8192 indices"
  std::string shape;
  /// It is a case of the search for cliffs, and not a model's or the user's.
  bool searched = false;
  Phase phase = Phase::Forward;
  double seconds = 0;
  /// 0 if the operator's work is not known.
  double bytes_per_second = 0;
  /// Over the time of PyTorch's kernel.
  std::optional<double> torch_ratio{};
  std::optional<Shift> against{};
};

struct Timings {
  /// Where PyTorch's kernel ran.
  std::string torch_device;
  /// The name of the other build, if there is one.
  std::string against;
  std::vector<Timing> passes;
};

/// Of a `slow` finding.
struct Slowdown {
  /// The largest that was confirmed. Of a cliff, it allows for a difference in work.
  double factor = 1;
  /// Of the finding's case, and of its twin or the other build.
  double seconds = 0;
  double against_seconds = 0;
  /// Of a cliff: the other case of the smallest pair.
  std::optional<Case> twin{};
};

/// "0.42 ms"
std::string time_text(double seconds);

}  // namespace bagcheck
