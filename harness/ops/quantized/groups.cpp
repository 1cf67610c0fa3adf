#include "ops/quantized/groups.hpp"

#include <algorithm>
#include <cmath>

namespace bagcheck::quantized {
namespace {

/// `combine(code, zero point, scale)` of each element.
template <typename Combine>
std::vector<double> by_group(const Groups& groups, const Tensor& codes, Combine combine) {
  std::vector<double> values = codes.values();
  for (std::int64_t flat = 0; flat < std::ssize(values); ++flat) {
    const std::int64_t group =
        flat / codes.size(1) * groups.scales.size(1) + flat % codes.size(1) / groups.size;
    values[flat] =
        combine(values[flat], groups.zero_points ? groups.zero_points->values()[group] : 0,
                groups.scales.values()[group]);
  }
  return values;
}

}  // namespace

std::string_view Groups::misfit(const Tensor& codes, std::int64_t bits) const {
  const auto holds_codes = [lowest = lowest_code(bits)](const Tensor& tensor) {
    return tensor.dtype() == DType::Int8 && std::ranges::all_of(tensor.values(), [&](double code) {
             return code >= lowest && code < -lowest;
           });
  };
  if (size < 1) return "group_size must be at least 1";
  if (codes.rank() != 2 || !holds_codes(codes))
    return "with group_size, weight must be 2-D and int8, with signed codes that fit the bits";
  const Shape shape = {codes.size(0), (codes.size(1) + size - 1) / size};
  if (scales.shape() != shape || !is_floating(scales.dtype()))
    return "scales must be floating, with one for each row and group";
  if (zero_points && (zero_points->shape() != shape || !holds_codes(*zero_points)))
    return "zero_points must be int8 codes, in the shape of scales";
  return "";
}

std::vector<double> Groups::decoded(const Tensor& codes) const {
  return by_group(*this, codes,
                  [](double code, double zero, double scale) { return (code - zero) * scale; });
}

std::vector<double> Groups::magnitudes(const Tensor& codes) const {
  return by_group(*this, codes, [](double code, double zero, double scale) {
    return (std::abs(code) + std::abs(zero)) * std::abs(scale);
  });
}

}  // namespace bagcheck::quantized
