#include "golden/summary.hpp"

#include <algorithm>
#include <bit>
#include <string>

#include "judge/compare.hpp"
#include "support/text.hpp"

namespace bagcheck::golden {
namespace {

/// Those of a block add up to less than one, so that a sum cannot overflow.
double weight_at(std::size_t flat) {
  constexpr std::size_t kSize = Summary::kBlockSize;
  return static_cast<double>(kSize + flat % kSize) / (2 * kSize * kSize);
}

std::size_t block_end(std::size_t start, const OracleTensor& oracle_values) {
  return std::min(start + Summary::kBlockSize, oracle_values.values.size());
}

}  // namespace

OracleTensor oracle_values_for(const PreparedCase& prepared, const ResultName& name,
                               const Shape& shape) {
  const OracleResult& oracle = prepared.oracle(Accumulator::Own);
  double tolerance = kUnspecified;
  if (oracle.validity.has_results()) {
    tolerance = 0;
    if (std::optional<OracleTensor> expected = required_result(prepared, oracle, name)) {
      if (expected->shape == shape) return *std::move(expected);
      for (const double each : expected->tolerance) tolerance = std::max(tolerance, each);
    }
  }
  const auto size = static_cast<std::size_t>(element_count(shape));
  return {name, DType::Float64, shape, std::vector(size, 0.0), std::vector(size, tolerance)};
}

std::uint64_t digest_of_values(std::span<const double> values) {
  std::string bytes;
  bytes.reserve(8 * values.size());
  for (const double value : values) {
    const auto bits = std::isnan(value) ? ~std::uint64_t{0} : std::bit_cast<std::uint64_t>(value);
    for (int shift = 0; shift < 64; shift += 8) bytes += static_cast<char>(bits >> shift);
  }
  return digest_of(bytes);
}

Summary summarise(std::span<const double> values, const OracleTensor& oracle_values) {
  Summary summary{digest_of_values(values)};
  for (std::size_t flat = 0; flat < values.size(); ++flat) {
    if (is_right(values[flat], oracle_values, flat)) continue;
    const std::size_t start = flat - flat % Summary::kBlockSize;
    if (summary.strays.size() < Summary::kListedStrays) {
      summary.strays[flat] = values[flat];
    } else if (!summary.blocks.contains(start)) {
      summary.blocks[start] = block_sum(values, start, oracle_values);
    }
  }
  return summary;
}

BlockSum block_sum(std::span<const double> values, std::size_t start,
                   const OracleTensor& oracle_values) {
  BlockSum block;
  for (std::size_t flat = start; flat < block_end(start, oracle_values); ++flat) {
    const double value = values[flat];
    if (oracle_values.tolerance_at(flat) == kUnspecified) continue;
    if (std::isfinite(value)) {
      // Fused everywhere, so that no compiler's choice changes the file.
      block.sum = std::fma(weight_at(flat), value, block.sum);
    } else if (!is_right(value, oracle_values, flat)) {
      const auto place = static_cast<std::int64_t>(flat - start + 1);
      block.non_finite += place * place * (std::isnan(value) ? 1 : value > 0 ? 2 : 3);
    }
  }
  return block;
}

bool sums_agree(const BlockSum& one, const BlockSum& other, std::size_t start,
                const OracleTensor& oracle_values) {
  double tolerance = 0;
  double magnitude = std::max(std::abs(one.sum), std::abs(other.sum));
  for (std::size_t flat = start; flat < block_end(start, oracle_values); ++flat) {
    if (oracle_values.tolerance_at(flat) == kUnspecified ||
        !std::isfinite(oracle_values.values[flat])) {
      continue;
    }
    tolerance += 2 * weight_at(flat) * oracle_values.tolerance_at(flat);
    // A block has a sum only if it has wrong elements.
    tolerance +=
        2 * weight_at(flat) * oracle_values.rounding_of_wrong_sum(oracle_values.values[flat]);
    magnitude += weight_at(flat) * std::abs(oracle_values.values[flat]);
  }
  // The sums are rounded themselves, but alike where their terms must be equal.
  if (tolerance > 0) tolerance += 2 * Summary::kBlockSize * 0x1p-53 * magnitude;
  return one.non_finite == other.non_finite && std::abs(one.sum - other.sum) <= tolerance;
}

}  // namespace bagcheck::golden
