#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>

#include "core/dtype.hpp"
#include "numerics/accumulator.hpp"

// How far a right result may lie from the float64 one; docs/verdicts.md derives the bounds.
namespace bagcheck {

/// The tolerance of an element about which the arithmetic promises nothing.
inline constexpr double kUnspecified = std::numeric_limits<double>::infinity();

/// The formats in which a backend stores values and may add them.
struct Arithmetic {
  Arithmetic(DType dtype, Accumulator demanded);
  static Arithmetic of_table_gradient(DType dtype, Accumulator demanded);

  DType dtype;
  FloatFormat storage;
  FloatFormat accumulator;
  /// Of a sum and of its divisor. PyTorch's CPU stores both before it divides.
  double largest_operand;
};

/// The relative error after `roundings` roundings in any order: k u / (1 - k u), or kUnspecified
/// once that says nothing.
double rounding_growth(double roundings, const FloatFormat& format);

/// The largest power of two that divides all finite values; 1 if all are zero.
double quantum_of(std::span<const double> values);

/// One element's terms. Zeros do not count, as adding them never rounds.
struct Sum {
  double value = 0;
  double magnitude = 0;
  double terms = 0;

  void add(double term) {
    value += term;
    magnitude += std::abs(term);
    terms += term != 0 ? 1 : 0;
  }
  /// With each term so many times.
  Sum times(double count) const { return {value * count, magnitude * count, terms * count}; }
};

/// What is known of how the terms of a sum come about.
struct TermModel {
  /// Every term is a whole multiple of this; 0 if a term may need rounding.
  double quantum = 1;
  /// Of each term, on top of the additions.
  int roundings = 0;
  /// The most that a term is divided by, before or after adding.
  double divisor = 1;
  /// Relative error that the terms bring along.
  double inherited_error = 0;
  /// Whether each term may pass through the storage dtype, as those of a sparse gradient do.
  bool stored_terms = false;

  void multiply(double factor_quantum);
  /// Each term is divided by one of several counts: `largest`, or a smaller one.
  void divide(std::int64_t largest, bool all_powers_of_two);
};

/// 0 where every order of evaluation gives the same result.
double tolerance_of(const Sum& sum, const TermModel& model, const Arithmetic& arithmetic);

struct Range {
  double lowest = 0;
  double highest = 0;
};

/// What any order of addition stays within, however many terms there are. Null if it may overflow.
std::optional<Range> range_of(const Sum& sum, const TermModel& model, const Arithmetic& arithmetic);

}  // namespace bagcheck
