#pragma once

#include "run/run.hpp"

namespace bagcheck::cli {

/// For the pytest plugin: each operator of the run, with the values of each feature that its
/// profile and --only leave. A count has the value "true" if it may be above 0.
/// It starts the backend only if that has an entry, which may lack operators.
Json allowed_features(RunPlan plan, const std::vector<Profile>& profiles);

}  // namespace bagcheck::cli
