// Arithmetic that carries an error bound along, for formulas that are no plain sums.
#pragma once

#include <span>

namespace bagcheck {

/// The exact value, and how far a float32 evaluation may be from it. Each operation may be off by a
/// few units in the last place, as the fast functions of GPUs are.
struct Bounded {
  /// A constant that a kernel rounds to float32.
  static Bounded constant(double value);

  double value = 0;
  double error = 0;
};

Bounded operator+(Bounded one, Bounded other);
Bounded operator-(Bounded one, Bounded other);
Bounded operator*(Bounded one, Bounded other);
Bounded operator/(Bounded one, Bounded other);
Bounded square_root(Bounded square);
Bounded power(Bounded base, double exponent);
/// Added in any order.
Bounded mean_of(std::span<const Bounded> terms);

}  // namespace bagcheck
