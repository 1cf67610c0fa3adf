#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/tensor.hpp"

// PyTorch's row-wise format. A row is its codes, the first in the lowest bits of a byte, then a
// scale and a bias. Those two are float32 after 8-bit codes, and float16 after narrower ones.
namespace bagcheck::quantized {

inline constexpr std::array<std::int64_t, 3> kBitWidths = {8, 4, 2};

constexpr std::int64_t codes_per_byte(std::int64_t bits) { return 8 / bits; }
constexpr double top_code(std::int64_t bits) { return (1 << bits) - 1; }
constexpr DType scale_dtype(std::int64_t bits) {
  return bits == 8 ? DType::Float32 : DType::Float16;
}
/// What the scale and the bias take.
constexpr std::int64_t trailer_bytes(std::int64_t bits) {
  return 2 * static_cast<std::int64_t>(byte_size(scale_dtype(bits)));
}

/// Element [r, c] stands for codes[r, c] * scales[r] + biases[r].
struct PackedTable {
  /// Of a 2-D tensor of bytes whose rows have room for the trailer.
  static PackedTable from_bytes(const Tensor& bytes, std::int64_t bits);
  /// Small distinct values with scale 1 and bias 0.
  static PackedTable plain(std::int64_t rows, std::int64_t columns, std::int64_t bits);

  /// With the kind of view that `model` has. The codes of a row must fill whole bytes.
  Tensor to_bytes(const Tensor& model) const;
  std::int64_t rows() const { return std::ssize(scales); }

  std::int64_t bits;
  std::int64_t columns;
  /// In row-major order.
  std::vector<double> codes{};
  std::vector<double> scales{};
  std::vector<double> biases{};
};

}  // namespace bagcheck::quantized
