#pragma once

#include "engine/probe.hpp"

namespace bagcheck {

/// All that is not plain about a case. In a minimal one, the failure needs each of these.
Condition unusual_features(const Features& features);

/// The unusual features of a minimal case, widened by the neighbours that fail too and narrowed by
/// those that pass.
Condition find_trigger(const Case& minimal, Probe& probe, const Method& method);

}  // namespace bagcheck
