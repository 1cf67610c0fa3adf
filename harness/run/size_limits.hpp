#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/case.hpp"
#include "run/support_probe.hpp"

namespace bagcheck {

/// Runs a case, and gives its error. Null if it does not raise.
using ErrorOf = std::function<std::optional<std::string>(const Case&)>;

/// The sizes at which a lookup raises, found by resizing one call that works: those above a limit,
/// widths that are no multiple of a power of two and, for a prepared lookup, batches below a limit.
/// `kind` is the operator and the call.
std::vector<Refusal> size_limits(const Condition& kind, const std::vector<Condition>& excluded,
                                 const ErrorOf& error_of);

}  // namespace bagcheck
