#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "core/failure.hpp"
#include "judge/prepared_case.hpp"

namespace bagcheck::golden {

/// What is stored of a block of consecutive elements.
struct BlockSum {
  /// Of the finite elements, weighted by position so that a swap changes it.
  double sum = 0;
  /// A hash of the positions and kinds of the wrong NaNs and infinities.
  std::int64_t non_finite = 0;
};

/// Stored instead of the values of a large result. It records only the elements outside the
/// oracle's bounds, so a right result has just a digest. Positions are in row-major order.
struct Summary {
  static constexpr std::size_t kListedElements = 64;
  static constexpr std::size_t kBlockSize = 64;

  std::uint64_t digest = 0;
  /// The first elements that are out of bounds.
  std::map<std::size_t, double> wrong_elements;
  /// For each block with further wrong elements, by the block's first position.
  std::map<std::size_t, BlockSum> blocks;
  /// For a private case, in place of those two: a position would give away an index.
  Fingerprint fingerprint{};
};

/// The oracle's result for a stored one. If their shapes differ, it is zeros with the oracle's
/// widest bound. If the oracle has no results, every element is unspecified.
OracleTensor oracle_values_for(const PreparedCase& prepared, const ResultName& name,
                               const Shape& shape);

/// Tells -0 from 0, but not one NaN from another.
std::uint64_t digest_of_values(std::span<const double> values);

Summary summarise(std::span<const double> values, const OracleTensor& oracle);

Summary summarise_privately(std::span<const double> values, const OracleTensor& oracle);

BlockSum block_sum(std::span<const double> values, std::size_t start, const OracleTensor& oracle);

/// Whether elements that each agree within twice their bound can give these two sums.
bool sums_agree(const BlockSum& one, const BlockSum& other, std::size_t start,
                const OracleTensor& oracle);

}  // namespace bagcheck::golden
