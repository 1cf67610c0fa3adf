#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

#include "support/names.hpp"

namespace bagcheck {

/// The runner protocol sends these numbers: append only.
BOOST_DEFINE_ENUM_CLASS(DType, Float32, Float64, Float16, BFloat16, Int64, Int32, Int16, Int8,
                        UInt8, Bool, Complex64, Complex128)

inline constexpr std::array kFloatingDTypes = {DType::Float32, DType::Float64, DType::Float16,
                                               DType::BFloat16};

constexpr bool is_floating(DType dtype) { return dtype <= DType::BFloat16; }
constexpr bool is_complex(DType dtype) { return dtype >= DType::Complex64; }

/// The dtype of a complex number's two parts. Any other dtype is its own.
constexpr DType real_dtype(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::Complex64 ? DType::Float32 : DType::Float64;
}

constexpr std::size_t byte_size(DType dtype) {
  constexpr std::array<std::size_t, 12> kSizes = {4, 8, 2, 2, 8, 4, 2, 1, 1, 1, 8, 16};
  return kSizes[static_cast<std::size_t>(dtype)];
}

struct FloatFormat {
  int precision;  ///< Significant bits, the hidden one included.
  double smallest_normal;
  double largest;
  double unit_roundoff;  ///< 2^-precision
};

/// Of a floating dtype.
constexpr FloatFormat format_of(DType dtype) {
  switch (dtype) {
    case DType::Float32:
      return {24, 0x1p-126, 0x1.fffffep127, 0x1p-24};
    case DType::Float16:
      return {11, 0x1p-14, 65504, 0x1p-11};
    case DType::BFloat16:
      return {8, 0x1p-126, 0x1.fep127, 0x1p-8};
    default:
      return {53, 0x1p-1022, std::numeric_limits<double>::max(), 0x1p-53};
  }
}

/// The nearest value of a floating dtype, ties to even. Integer dtypes truncate, and bool keeps
/// the lowest bit.
inline double rounded(double value, DType dtype) {
  if (dtype == DType::Float32 && std::abs(value) <= std::numeric_limits<float>::max())
    return static_cast<float>(value);
  dtype = real_dtype(dtype);
  if (dtype == DType::Float64 || !std::isfinite(value)) return value;
  if (dtype == DType::Bool) return std::fmod(std::abs(std::trunc(value)), 2);
  if (!is_floating(dtype)) return std::trunc(value) + 0.0;
  const FloatFormat format = format_of(dtype);
  if (std::abs(value) < format.smallest_normal) {
    const double step = 2 * format.unit_roundoff * format.smallest_normal;
    return value == 0 ? value : std::nearbyint(value / step) * step;
  }
  const int dropped = 53 - format.precision;
  auto bits = std::bit_cast<std::uint64_t>(value);
  bits += (std::uint64_t{1} << (dropped - 1)) - 1 + (bits >> dropped & 1);
  const auto nearest = std::bit_cast<double>(bits >> dropped << dropped);
  return std::abs(nearest) > format.largest
             ? std::copysign(std::numeric_limits<double>::infinity(), value)
             : nearest;
}

/// Equal and of the same sign, or both NaN.
inline bool identical(double left, double right) {
  return std::bit_cast<std::uint64_t>(left) == std::bit_cast<std::uint64_t>(right) ||
         (std::isnan(left) && std::isnan(right));
}

}  // namespace bagcheck
