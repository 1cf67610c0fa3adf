#pragma once

#include <optional>
#include <vector>

#include "golden/summary.hpp"

namespace bagcheck::golden {

/// A result that has values, or a summary of them, or neither.
struct StoredResult : Result {
  std::optional<Summary> summary{};

  bool has_contents() const { return values || summary; }
  /// The cases of a sparse tensor were added up in float64.
  DType value_dtype() const { return form == Form::Dense ? dtype : DType::Float64; }
};

/// The part of an outcome that is the same in every run: no message, log or fallback.
struct Snapshot {
  Status status = Status::Completed;
  /// Where it raised.
  Phase phase = Phase::Setup;
  /// Inputs are listed only if they have changed.
  std::vector<StoredResult> results;

  const StoredResult* find(const ResultName& name) const;
};

Snapshot snapshot_of(const PreparedCase& prepared, const Outcome& outcome);

/// With a summary in place of the values of each large or private result.
Snapshot with_summaries(const PreparedCase& prepared, Snapshot snapshot);

/// An input, or its storage, as the backend got it. Null for an output or a gradient.
std::optional<OracleTensor> as_sent(const PreparedCase& prepared, const ResultName& name);

}  // namespace bagcheck::golden
