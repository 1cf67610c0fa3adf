#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "core/failure.hpp"
#include "judge/prepared_case.hpp"
#include "profile/profile.hpp"

namespace bagcheck {

/// One way in which an outcome differs from the oracle.
struct Discrepancy {
  Symptom symptom;
  std::string detail;
  /// Set if it is about the contents of a result.
  std::optional<ResultName> result{};
  Fingerprint fingerprint{};
};

struct Comparison {
  /// Causes before their effects: a wrong shape, say, before the error it leads to in backward.
  std::vector<Discrepancy> discrepancies;
  /// The definition leaves the case, or some of its elements, open.
  bool unspecified = false;
};

/// The meta device has shapes but no values.
enum class ValueAccess { Available, ShapesOnly };

Comparison compare(const PreparedCase& prepared, const Outcome& outcome,
                   const Capabilities& capabilities, ValueAccess access = ValueAccess::Available);

/// As reports keep it.
Failure failure_of(std::span<const Discrepancy> discrepancies);

/// Whether a right backend may end an invalid call like this.
bool is_refusal(const Outcome& outcome, const Capabilities& capabilities);

/// The one text of an error that is ever matched.
inline constexpr std::string_view kIllegalAccess = "illegal memory access";

/// The kernel has read or written out of bounds, and its device has noticed.
bool is_illegal_access(const Outcome& outcome);

/// Whether a result that is right by the dtype's own bounds, which say nothing of it, is wrong by
/// those of float32 sums.
bool loses_to_narrow_sums(const PreparedCase& prepared, const Outcome& outcome,
                          Capabilities capabilities, ValueAccess access);

/// Whether `actual` is a right value where the oracle has `expected` with this tolerance.
inline bool within(double actual, double expected, double tolerance) {
  if (std::abs(actual - expected) <= tolerance || tolerance == kUnspecified) return true;
  if (std::isnan(actual)) return std::isnan(expected) || (std::isinf(expected) && tolerance > 0);
  return actual == expected;
}

bool is_right(double actual, const OracleTensor& expected, std::size_t flat);

/// By how much the tie group's sum is off, beyond its tolerance; 0 if it is right.
double excess_of(const TieGroup& tie_group, const std::vector<double>& actual);

/// What a result must be: the oracle's, or else an input as it was sent. Null if it is neither.
std::optional<OracleTensor> required_result(const PreparedCase& prepared,
                                            const OracleResult& oracle, const ResultName& name);

/// The result's values; an input that was not sent back is as it was. Null if there are none.
const std::vector<double>* values_in(const Outcome& outcome, const PreparedCase& prepared,
                                     const ResultName& name);

/// "returns", "raises in backward: ...", "crashes: ...".
std::string outcome_words(const Outcome& outcome);

/// "weight.grad[2, 0]"
std::string element_label(const ResultName& name, std::size_t flat, const Shape& shape);

Symptom symptom_of_values(const ResultName& name);

}  // namespace bagcheck
