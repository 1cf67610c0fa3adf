#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "core/case_key.hpp"
#include "core/symptom.hpp"

// How a single case failed, in the few bytes that reports, expectations and golden files keep.
namespace bagcheck {

/// Stands for the wrong elements of a result. Unlike a hash, it allows for rounding.
struct Fingerprint {
  /// Of the distances by which they miss their bounds, weighted by position.
  double sum = 0;
  /// How far rounding may move the sum.
  double tolerance = 0;
  /// A hash of what is not a distance: a wrong shape, or where there are NaNs and infinities.
  std::uint32_t marks = 0;

  bool agrees_with(const Fingerprint& other) const;
};

/// What came of a failure when its case ran again.
BOOST_DEFINE_ENUM_CLASS(Repeat, Always,
                        OtherValues,  ///< It came each time, but not with the same wrong values.
                        Certain,      ///< In a long series of runs, which rules out a flaky bug.
                        Sometimes     ///< By chance, or only after some other call.
)

struct FailureMode {
  Symptom symptom;
  Fingerprint fingerprint{};
  Repeat repeat = Repeat::Always;

  bool is_flaky() const { return repeat == Repeat::Sometimes; }
};

/// The ways in which one case failed, each symptom once.
using Failure = std::vector<FailureMode>;
using Failures = std::map<CaseKey, Failure>;

/// Null if the failure lacks the symptom.
const FailureMode* find_mode(const Failure& failure, const Symptom& symptom);

Json failure_to_json(const Failure& failure);
Failure read_failure(std::span<const JsonNode> modes);
/// A list for each case: its key, and then its failure.
Json failures_to_json(const Failures& failures);
Failures read_failures(const JsonNode& node);

}  // namespace bagcheck
