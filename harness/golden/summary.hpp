#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "judge/prepared_case.hpp"

namespace bagcheck::golden {

/// What is kept of a block of neighbouring elements.
struct BlockSum {
  /// Of the finite ones, weighted by position so that a swap shows.
  double sum = 0;
  /// Depends on where the others are, and on what they are.
  std::int64_t non_finite = 0;
};

/// Stands for the values of a large result. It says where they leave the oracle's bounds, so a
/// right result needs only its digest. Positions are in row-major order.
struct Summary {
  static constexpr std::size_t kListedStrays = 64;
  static constexpr std::size_t kBlockSize = 64;

  std::uint64_t digest = 0;
  /// The first elements that are out of bounds.
  std::map<std::size_t, double> strays;
  /// Of each block that has further ones, by its first position.
  std::map<std::size_t, BlockSum> blocks;
};

/// The values and bounds by which a result of this shape is measured. Where the oracle has another
/// shape they are zeros with its widest bound, and where it has no results anything goes.
OracleTensor oracle_values_for(const PreparedCase& prepared, const ResultName& name,
                               const Shape& shape);

/// Tells -0 from 0, but not one NaN from another.
std::uint64_t digest_of_values(std::span<const double> values);

Summary summarise(std::span<const double> values, const OracleTensor& oracle_values);

BlockSum block_sum(std::span<const double> values, std::size_t start,
                   const OracleTensor& oracle_values);

/// Whether elements that each agree within twice their bound can give these two sums.
bool sums_agree(const BlockSum& one, const BlockSum& other, std::size_t start,
                const OracleTensor& oracle_values);

}  // namespace bagcheck::golden
