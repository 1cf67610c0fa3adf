#pragma once

#include "report/table.hpp"
#include "results/timings.hpp"

namespace bagcheck {

enum class TimingRows {
  Telling,  ///< Those of models and of the user's cases, and the search's largest changes.
  All
};

/// In the order in which they are shown.
std::vector<const Timing*> shown_timings(const Timings& timings, TimingRows rows);

TableRow timing_headings(const Timings& timings);
TableRow timing_cells(const Timings& timings, const Timing& timing);

}  // namespace bagcheck
