#include "ops/quantized/packed_table.hpp"

#include <algorithm>

#include "core/elements.hpp"

namespace bagcheck::quantized {

PackedTable PackedTable::from_bytes(const Tensor& bytes, std::int64_t bits) {
  const std::int64_t code_bytes = bytes.size(1) - trailer_bytes(bits);
  PackedTable table{bits, code_bytes * codes_per_byte(bits)};
  std::string trailers;
  auto next = bytes.values().begin();
  for (std::int64_t row = 0; row < bytes.size(0); ++row) {
    for (std::int64_t place = 0; place < bytes.size(1); ++place) {
      const auto byte = static_cast<unsigned>(*next++);
      if (place >= code_bytes) trailers.push_back(static_cast<char>(byte));
      for (int shift = 0; shift < 8 && place < code_bytes; shift += bits) {
        table.codes.push_back(byte >> shift & ((1U << bits) - 1));
      }
    }
  }
  const std::vector<double> pairs = unpack(trailers, scale_dtype(bits));
  for (std::size_t at = 0; at < pairs.size(); at += 2) {
    table.scales.push_back(pairs[at]);
    table.biases.push_back(pairs[at + 1]);
  }
  return table;
}

PackedTable PackedTable::plain(std::int64_t rows, std::int64_t columns, std::int64_t bits) {
  // Odd periods, so that rows of whole bytes differ.
  const Fill codes{Pattern::Arange, 1, std::min(top_code(bits), 61.0)};
  const auto count = static_cast<std::size_t>(rows);
  return {bits, columns, expand(codes, rows * columns, DType::UInt8), std::vector(count, 1.0),
          std::vector(count, 0.0)};
}

Tensor PackedTable::to_bytes(const Tensor& model) const {
  const std::int64_t code_bytes = columns / codes_per_byte(bits);
  const DType dtype = scale_dtype(bits);
  std::vector<double> bytes;
  std::string trailer(static_cast<std::size_t>(trailer_bytes(bits)), 0);
  auto next = codes.begin();
  for (std::int64_t row = 0; row < rows(); ++row) {
    for (std::int64_t place = 0; place < code_bytes; ++place) {
      double& byte = bytes.emplace_back();
      for (int shift = 0; shift < 8; shift += bits) byte += *next++ * (1 << shift);
    }
    pack(std::array{rounded(scales[row], dtype), rounded(biases[row], dtype)}, dtype,
         trailer.data());
    for (const char byte : trailer) bytes.push_back(static_cast<unsigned char>(byte));
  }
  return model.with_dtype(DType::UInt8)
      .with_contents({rows(), code_bytes + trailer_bytes(bits)}, std::move(bytes));
}

}  // namespace bagcheck::quantized
