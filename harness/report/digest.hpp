#pragma once

#include <string>
#include <vector>

#include "results/report.hpp"

// What several reports say, as plain text.
namespace bagcheck {

/// A reason other than a finding for which a backend fails.
struct Complaint {
  std::string kind;
  std::string text;
};

inline constexpr std::string_view kAllowLostCoverage = "--allow-lost-coverage accepts that";

/// The user's stale expectations, and the native kernels and the cases that the baseline had.
std::vector<Complaint> complaints_about(const BackendReport& backend);

/// What is worth knowing but fails nothing.
std::vector<std::string> remarks_on(const BackendReport& backend);

/// Why the verdict is "error", each cause once.
std::vector<std::string> errors_of(const Report& report);

/// "2 findings in 3000 cases on 2 backends"
std::string outcome_line(const Report& report);

/// "seed 0, bagcheck 1.0.0", and what else set the run apart.
std::string run_line(const Report& report);

/// "90 of 100 pairs and 200 of 300 triples of options"
std::string coverage_words(const Coverage& coverage);

/// "right in 3 cases where the CPU is wrong"
std::string cpu_deviation_words(const BackendReport& backend);

/// That so many cases pass only because their bound says nothing, and how to change that.
std::string accumulator_words(std::int64_t cases);

/// "aten::embedding_bag, aten::_embedding_bag"
std::string operators_line(const Evidence& evidence);

/// "1 fix", "2 fixes"
std::string fixes_words(std::int64_t fixes);

/// "new", "failed", "fixed", "unchanged", "expected" or "inherited".
std::string_view status_of(const Finding& finding);

/// "" if the runner never told.
std::string torch_version_of(const BackendReport& backend);

}  // namespace bagcheck
