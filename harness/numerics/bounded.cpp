#include "numerics/bounded.hpp"

#include <cmath>

#include "numerics/bounds.hpp"

namespace bagcheck {
namespace {

Bounded after_rounding(double value, double error, double roundings = 4) {
  constexpr FloatFormat kFormat = format_of(DType::Float32);
  const double reach = std::abs(value) + error;
  if (!(reach <= kFormat.largest)) return {value, kUnspecified};
  const double rounding = reach * rounding_growth(roundings, kFormat) + kFormat.smallest_normal;
  return {value, reach == 0 ? 0 : error + rounding};
}

/// Of a function that is monotonic from 0 on.
template <typename Function>
Bounded through(Bounded argument, Function function) {
  const double value = function(argument.value);
  const double below = function(std::max(argument.value - argument.error, 0.0));
  const double above = function(argument.value + argument.error);
  return after_rounding(value, std::max(std::abs(value - below), std::abs(above - value)));
}

}  // namespace

Bounded Bounded::constant(double value) { return after_rounding(value, 0, 1); }

Bounded operator+(Bounded one, Bounded other) {
  return after_rounding(one.value + other.value, one.error + other.error);
}

Bounded operator-(Bounded one, Bounded other) { return one + Bounded{-other.value, other.error}; }

Bounded operator*(Bounded one, Bounded other) {
  return after_rounding(
      one.value * other.value,
      std::abs(one.value) * other.error + (std::abs(other.value) + other.error) * one.error);
}

Bounded operator/(Bounded one, Bounded other) {
  const double value = one.value / other.value;
  const double least = std::abs(other.value) - other.error;
  return after_rounding(
      value, least > 0 ? (one.error + std::abs(value) * other.error) / least : kUnspecified);
}

Bounded square_root(Bounded square) {
  return through(square, [](double value) { return std::sqrt(value); });
}

Bounded power(Bounded base, double exponent) {
  return through(base, [=](double value) { return std::pow(value, exponent); });
}

Bounded mean_of(std::span<const Bounded> terms) {
  Sum sum;
  double error = 0;
  for (const Bounded term : terms) {
    sum.add(term.value);
    error += term.error;
  }
  const auto count = static_cast<double>(terms.size());
  return Bounded{sum.value, after_rounding(sum.magnitude, error, count).error} / Bounded{count};
}

}  // namespace bagcheck
