// A group-wise table, as language models ship. `weight` has one signed code for each element.
#pragma once

#include <optional>

#include "core/tensor.hpp"

namespace bagcheck::quantized {

/// Codes and zero points lie from this up to one less than its negative.
constexpr double lowest_code(std::int64_t bits) { return -(1 << (bits - 1)); }

/// Element [r, c] stands for (codes[r, c] - zero_points[r, g]) * scales[r, g], where g = c / size.
struct Groups {
  /// Why these do not go with the codes, or "".
  std::string_view misfit(const Tensor& codes, std::int64_t bits) const;
  /// What each code stands for.
  std::vector<double> decoded(const Tensor& codes) const;
  /// |code * scale| + |zero point * scale|: kernels may multiply the two apart.
  std::vector<double> magnitudes(const Tensor& codes) const;

  bool operator==(const Groups&) const = default;

  std::int64_t size;
  Tensor scales;
  std::optional<Tensor> zero_points{};
};

}  // namespace bagcheck::quantized
