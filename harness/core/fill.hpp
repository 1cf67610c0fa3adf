#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/dtype.hpp"

namespace bagcheck {

BOOST_DEFINE_ENUM_CLASS(
    Pattern,
    Arange,    ///< low, low + 1, ... high, and again from low.
    Integers,  ///< Random whole numbers in [low, high].
    Steps,     ///< From 0 upwards in random whole steps in [low, high], as offsets go.
    Uniform,   ///< Random reals in [low, high).
    Normal,    ///< Near enough to a standard normal, scaled by high.
    Skewed     ///< Random whole numbers in [low, high], the low ones far more often, as ids go.
)

/// A recipe for a tensor's values, which lets a file hold a large tensor in one line.
struct Fill {
  Pattern pattern = Pattern::Arange;
  double low = 0;
  double high = 1;
  std::uint64_t seed = 0;
  /// The share of elements that keep their value; the others are zero.
  double density = 1;
  bool operator==(const Fill&) const = default;
};

std::vector<double> expand(const Fill& fill, std::int64_t count, DType dtype);

}  // namespace bagcheck
