#pragma once

#include <vector>

#include "ops/lookup/generator/sizes.hpp"

namespace bagcheck::lookup {

/// The dtypes in which a model's table has the size that is wanted of it.
enum class TableDTypes { Common, Float32, Half };

/// With which options a shape runs: each family of kernels, any sum with a dense backward, or only
/// the plainest call.
enum class Options { EveryKernel, AnySum, Plainest };

/// Sizes that are large on several axes at once, as in recommenders and language models.
struct ModelShape {
  std::int64_t table_rows;
  /// Its `rows` are those that the lookups may use. They are spread over a table of zeros.
  MediumSizes sizes;
  /// The least `--size` that has it.
  Size size;
  TableDTypes dtypes = TableDTypes::Common;
  Options options = Options::EveryKernel;
};

std::vector<ModelShape> model_shapes(OpName op, Size size);

}  // namespace bagcheck::lookup
