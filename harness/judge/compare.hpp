#pragma once

#include <string>
#include <vector>

#include "core/failure.hpp"
#include "judge/compare_tensors.hpp"
#include "judge/prepared_case.hpp"

// Judges a whole outcome by the oracle: how the call ended, and each of its results.
namespace bagcheck {

/// One way in which an outcome differs from the oracle.
struct Discrepancy {
  Symptom symptom;
  std::string detail;
  /// Set if it is about one result.
  std::optional<ResultName> result{};
  Fingerprint fingerprint{};
  /// It is about an auxiliary output, and so matters only to torch.compile.
  bool auxiliary = false;

  /// The call of a sequence that it concerns, if that is known.
  std::optional<std::size_t> step() const { return result ? result->step : std::nullopt; }
};

struct Comparison {
  /// Causes before their effects: a wrong shape, say, before the error it leads to in backward.
  std::vector<Discrepancy> discrepancies;
  /// The definition leaves the case, or some of its elements, open.
  bool unspecified = false;
};

Comparison compare(const PreparedCase& prepared, const Outcome& outcome,
                   const Capabilities& capabilities, ValueAccess access = ValueAccess::Available);

/// The discrepancies as reports store them.
Failure failure_of(std::span<const Discrepancy> discrepancies);

/// Whether a right backend may end an invalid call like this.
bool is_refusal(const Outcome& outcome, const Capabilities& capabilities);

/// Whether an outcome whose 16-bit sums are unspecified would fail if they had to be added in
/// float32.
bool fails_with_float32_sums(const PreparedCase& prepared, const Outcome& outcome,
                             Capabilities capabilities, ValueAccess access);

/// The oracle's result of this name, or else the input as it was sent. Null if there is neither.
std::optional<OracleTensor> reference_for(const PreparedCase& prepared, const OracleResult& oracle,
                                          const ResultName& name);

/// The result's values; an input that was not sent back is unchanged. Null if there are none.
const std::vector<double>* values_in(const Outcome& outcome, const PreparedCase& prepared,
                                     const ResultName& name);

/// The backend's error, if the discrepancy is that there is one.
std::string error_behind(const Discrepancy& discrepancy, const Outcome& outcome);

/// "returns", "raises in backward: ...", "crashes: ...".
std::string outcome_words(const Outcome& outcome);

}  // namespace bagcheck
