#include "golden/summary.hpp"

#include <algorithm>
#include <bit>
#include <string>

#include "judge/compare.hpp"
#include "judge/fingerprint.hpp"
#include "support/text.hpp"

namespace bagcheck::golden {
namespace {

/// The weights of a block add up to less than one, so that a sum cannot overflow.
double weight_at(std::size_t flat) {
  constexpr std::size_t kSize = Summary::kBlockSize;
  return static_cast<double>(kSize + flat % kSize) / (2 * kSize * kSize);
}

std::size_t block_end(std::size_t start, const OracleTensor& oracle) {
  return std::min(start + Summary::kBlockSize, oracle.values.size());
}

}  // namespace

OracleTensor oracle_values_for(const PreparedCase& prepared, const ResultName& name,
                               const Shape& shape) {
  const OracleResult& results = prepared.oracle(Accumulator::Own);
  double tolerance = kUnspecified;
  if (results.validity.has_results()) {
    tolerance = 0;
    if (std::optional<OracleTensor> reference = reference_for(prepared, results, name)) {
      if (reference->shape == shape) return *std::move(reference);
      for (const double each : reference->tolerance) tolerance = std::max(tolerance, each);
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

Summary summarise(std::span<const double> values, const OracleTensor& oracle) {
  Summary summary{digest_of_values(values)};
  for (const std::size_t flat : compare_values(values, oracle).elements) {
    const std::size_t start = flat - flat % Summary::kBlockSize;
    if (summary.wrong_elements.size() < Summary::kListedElements) {
      summary.wrong_elements[flat] = values[flat];
    } else if (!summary.blocks.contains(start)) {
      summary.blocks[start] = block_sum(values, start, oracle);
    }
  }
  return summary;
}

Summary summarise_privately(std::span<const double> values, const OracleTensor& oracle) {
  return {.digest = digest_of_values(values),
          .fingerprint = fingerprint_of_values(values, oracle, compare_values(values, oracle))};
}

BlockSum block_sum(std::span<const double> values, std::size_t start, const OracleTensor& oracle) {
  BlockSum block;
  for (std::size_t flat = start; flat < block_end(start, oracle); ++flat) {
    const double value = values[flat];
    if (oracle.tolerance_at(flat) == kUnspecified) continue;
    if (std::isfinite(value)) {
      // Fused everywhere, so that no compiler's choice changes the file.
      block.sum = std::fma(weight_at(flat), value, block.sum);
    } else if (!is_right(value, oracle, flat)) {
      const auto place = static_cast<std::int64_t>(flat - start + 1);
      block.non_finite += place * place * (std::isnan(value) ? 1 : value > 0 ? 2 : 3);
    }
  }
  return block;
}

bool sums_agree(const BlockSum& one, const BlockSum& other, std::size_t start,
                const OracleTensor& oracle) {
  double tolerance = 0;
  double magnitude = std::max(std::abs(one.sum), std::abs(other.sum));
  for (std::size_t flat = start; flat < block_end(start, oracle); ++flat) {
    if (oracle.tolerance_at(flat) == kUnspecified || !std::isfinite(oracle.values[flat])) {
      continue;
    }
    tolerance += 2 * weight_at(flat) * oracle.tolerance_at(flat);
    // A block has a sum only if it has wrong elements.
    tolerance += 2 * weight_at(flat) * oracle.rounding_of_wrong_sum(oracle.values[flat]);
    magnitude += weight_at(flat) * std::abs(oracle.values[flat]);
  }
  // The sums have rounding errors of their own, unless their terms must be identical.
  if (tolerance > 0) tolerance += 2 * Summary::kBlockSize * 0x1p-53 * magnitude;
  return one.non_finite == other.non_finite && std::abs(one.sum - other.sum) <= tolerance;
}

}  // namespace bagcheck::golden
