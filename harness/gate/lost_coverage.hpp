#pragma once

#include "gate/baseline.hpp"

// Finds what a baseline ran and a later run left out.
namespace bagcheck {

struct EarlierRun {
  const Selection& selection;
  const BackendReport& backend;
};

/// Adds to the backend's lost coverage and notices. True if anything was left out.
bool find_lost_coverage(const EarlierRun& old, const Selection& selection, BackendReport& now,
                        const BaselineOptions& options);

/// A backend that has vanished is listed under the first one that is left.
void find_lost_backends(const Report& baseline, Report& current, const BaselineOptions& options);

}  // namespace bagcheck
