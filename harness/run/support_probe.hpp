#pragma once

#include <string>
#include <vector>

#include "backend/backend.hpp"

// Finds out what a backend refuses, for the first draft of its profile.
namespace bagcheck {

/// Every valid case that met the condition raised.
struct Refusal {
  Condition when;
  /// The first such error.
  std::string error;
};

struct SupportProbe {
  /// Empty if the backend gave no result at all, as then it is broken and not limited.
  std::vector<Refusal> refusals;
  std::int64_t cases = 0;
  /// Cases that gave a wrong result, crashed or hung. None of them meets a refusal's condition.
  std::int64_t wrong = 0;
  /// The first error, if no case gave a result.
  std::string only_error;
  /// The medians for a case of a new shape, and for the same case once more.
  double seconds_for_new_shape = 0;
  double seconds_for_known_shape = 0;
};

/// Ends early at the backend's deadline.
SupportProbe probe_support(Backend& backend);

}  // namespace bagcheck
