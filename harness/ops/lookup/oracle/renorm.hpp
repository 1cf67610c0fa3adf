#pragma once

#include <span>
#include <vector>

#include "ops/lookup/lookup.hpp"
#include "ops/oracle_result.hpp"

namespace bagcheck::lookup {

/// The table after max_norm has rescaled it.
struct Renormed {
  OracleTensor table;
  /// For each row, the relative error of a right result; 0 where it stays as it was.
  std::vector<double> row_error;
};

Renormed renorm(const Lookup& lookup, const Arithmetic& arithmetic);

double norm_of(std::span<const double> row, double norm_type);

}  // namespace bagcheck::lookup
