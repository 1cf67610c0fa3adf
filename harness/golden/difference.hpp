#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "golden/file.hpp"

namespace bagcheck::golden {

enum class Match {
  Bounded,  ///< Values agree within twice the oracle's bound, as two right ones do.
  Exact     ///< They are identical.
};

/// The old or the new results of a case.
struct Side {
  const Snapshot& snapshot;
  Traits traits;
};

struct Difference {
  Symptom symptom;
  /// "weight.grad[3, 0] is 1, was 1.5"
  std::string detail;
  /// Of the elements that differ, if they are the difference. Their reference is the old value.
  std::optional<TensorEvidence> elements{};
};

/// Whether only values show that the case is invalid, and one side has no values.
bool is_incomparable(const PreparedCase& prepared, const Traits& before, const Traits& after);

/// Causes come before their effects.
std::vector<Difference> differences(const PreparedCase& prepared, const Side& before,
                                    const Side& after, Match match);

/// Of two results with one shape, both with values or a summary.
std::optional<Difference> value_difference(const PreparedCase& prepared, const StoredResult& before,
                                           const StoredResult& after, Match match);

/// "returns", "raises in backward", "crashes", "hangs".
std::string status_words(const Snapshot& snapshot);

}  // namespace bagcheck::golden
