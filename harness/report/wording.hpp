#pragma once

#include <string>
#include <vector>

#include "results/report.hpp"

// Sentences that several report formats share, as plain text.
namespace bagcheck {

/// A reason other than a finding for which a backend fails.
struct OtherFailure {
  std::string kind;
  std::string text;
};

inline constexpr std::string_view kAllowLostCoverage = "--allow-lost-coverage accepts that";

/// The user's stale expectations, and the native kernels and cases lost since the baseline.
std::vector<OtherFailure> other_failures_of(const BackendReport& backend);

/// Notes do not fail the run.
std::vector<std::string> notes_of(const BackendReport& backend);

/// Why the verdict is "error", each cause once.
std::vector<std::string> errors_of(const Report& report);

/// "2 findings in 3000 cases on 2 backends"
std::string outcome_line(const Report& report);

/// "seed 0, bagcheck 1.0.0", and the filter, shard and flags if there are any.
std::string run_line(const Report& report);

/// "90% of option pairs and 60% of triples tested", of a report that has a coverage.
std::string coverage_text(const Report& report);

/// "right in 3 cases where the CPU is wrong"
std::string cpu_deviation_text(const BackendReport& backend);

/// Says how many cases pass only because 16-bit sums are allowed, and how to forbid those.
std::string accumulator_text(std::int64_t cases);

/// "aten::embedding_bag, aten::_embedding_bag"
std::string operators_line(const Evidence& evidence);

/// "1 fix", "2 fixes"
std::string fixes_text(std::int64_t fixes);

/// "new", "failed", "fixed", "unchanged", "expected" or "inherited".
std::string_view status_of(const Finding& finding);

/// "" if the runner did not report it.
std::string torch_version_of(const BackendReport& backend);

}  // namespace bagcheck
