#include "engine/golden/summary.hpp"

#include <algorithm>
#include <bit>
#include <string>

#include "judge/compare.hpp"
#include "model/text.hpp"

namespace bagcheck::golden {
namespace {

/// Those of a block add up to less than one, so that a sum cannot overflow.
double weight_at(std::size_t flat) {
  constexpr std::size_t kSize = Summary::kBlockSize;
  return static_cast<double>(kSize + flat % kSize) / (2 * kSize * kSize);
}

std::size_t block_end(std::size_t start, const Expected& yardstick) {
  return std::min(start + Summary::kBlockSize, yardstick.values.size());
}

}  // namespace

Expected yardstick_for(const Trial& trial, const ResultName& name, const Shape& shape) {
  const Truth& truth = trial.truth(Accumulator::Own);
  double slack = kUnspecified;
  if (truth.standing.has_results()) {
    slack = 0;
    if (std::optional<Expected> expected = expectation_for(trial, truth, name)) {
      if (expected->shape == shape) return *std::move(expected);
      for (const double each : expected->slack) slack = std::max(slack, each);
    }
  }
  const auto size = static_cast<std::size_t>(element_count(shape));
  return {name, DType::Float64, shape, std::vector(size, 0.0), std::vector(size, slack)};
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

Summary summarise(std::span<const double> values, const Expected& yardstick) {
  Summary summary{digest_of_values(values)};
  for (std::size_t flat = 0; flat < values.size(); ++flat) {
    if (is_right(values[flat], yardstick, flat)) continue;
    const std::size_t start = flat - flat % Summary::kBlockSize;
    if (summary.strays.size() < Summary::kListedStrays) {
      summary.strays[flat] = values[flat];
    } else if (!summary.blocks.contains(start)) {
      summary.blocks[start] = block_sum(values, start, yardstick);
    }
  }
  return summary;
}

BlockSum block_sum(std::span<const double> values, std::size_t start, const Expected& yardstick) {
  BlockSum block;
  for (std::size_t flat = start; flat < block_end(start, yardstick); ++flat) {
    const double value = values[flat];
    if (yardstick.slack_at(flat) == kUnspecified) continue;
    if (std::isfinite(value)) {
      // Fused everywhere, so that no compiler's choice changes the file.
      block.sum = std::fma(weight_at(flat), value, block.sum);
    } else if (!is_right(value, yardstick, flat)) {
      const auto place = static_cast<std::int64_t>(flat - start + 1);
      block.non_finite += place * place * (std::isnan(value) ? 1 : value > 0 ? 2 : 3);
    }
  }
  return block;
}

bool sums_agree(const BlockSum& one, const BlockSum& other, std::size_t start,
                const Expected& yardstick) {
  double slack = 0;
  double magnitude = std::max(std::abs(one.sum), std::abs(other.sum));
  for (std::size_t flat = start; flat < block_end(start, yardstick); ++flat) {
    if (yardstick.slack_at(flat) == kUnspecified || !std::isfinite(yardstick.values[flat])) {
      continue;
    }
    slack += 2 * weight_at(flat) * yardstick.slack_at(flat);
    // A block has a sum only if it has wrong elements.
    slack += 2 * weight_at(flat) * yardstick.rounding_of_wrong_sum(yardstick.values[flat]);
    magnitude += weight_at(flat) * std::abs(yardstick.values[flat]);
  }
  // The sums are rounded themselves, but alike where their terms must be equal.
  if (slack > 0) slack += 2 * Summary::kBlockSize * 0x1p-53 * magnitude;
  return one.non_finite == other.non_finite && std::abs(one.sum - other.sum) <= slack;
}

}  // namespace bagcheck::golden
