#pragma once

#include "report/markup.hpp"
#include "results/timings.hpp"

namespace bagcheck::html {

/// The table of timings, with a bar for each ratio.
Markup timing_section(const Timings& timings);

}  // namespace bagcheck::html
