#pragma once

#include "timing/timer.hpp"

namespace bagcheck::timing {

/// The expectation that excuses this pass for being slow, or null.
const Expectation* excuse_for(const Backend& backend, const Trial& trial, Phase pass,
                              double factor);

/// With an expectation, its condition stands for the trigger. `detail` is left to the caller.
Finding slow_finding(const Trial& trial, Phase pass, const Condition& trigger,
                     const Slowdown& slowdown, const Expectation* excuse);

/// Whether the finding is about this pass, and its trigger matches the case.
bool covers(const Finding& finding, const Trial& trial, Phase pass);

/// "60", "1.52"
std::string factor_text(double factor);

}  // namespace bagcheck::timing
