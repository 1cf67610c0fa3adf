#pragma once

#include "ops/registry.hpp"

// FBGEMM's table-batched embedding bag: several features, each with its bags in one of several
// tables. docs/calls.md defines it.
namespace bagcheck::table_batched_embedding_bag {

BOOST_DEFINE_ENUM_CLASS(Pooling, Sum, Mean, None)
/// With TorchRec's names: autograd's gradient, an optimizer's step in backward, or inference.
BOOST_DEFINE_ENUM_CLASS(ComputeKernel, Dense, Fused, Quant)
BOOST_DEFINE_ENUM_CLASS(Optimizer, Sgd, Adagrad, RowwiseAdagrad, Adam)
/// Beyond those of `embedding_bag`.
BOOST_DEFINE_ENUM_CLASS(Rule, None, OffsetsCount, MixedWidthsUnpooled)

inline constexpr std::array<std::int64_t, 5> kTableBits = {32, 16, 8, 4, 2};
inline constexpr std::array kOutputDTypes = {DType::Float32, DType::Float16, DType::BFloat16};

/// A case with typed arguments.
struct BatchedLookup {
  static BatchedLookup from(const Case& test_case);
  Case to_case() const;

  ComputeKernel kernel() const {
    if (table_bits) return ComputeKernel::Quant;
    return learning_rate ? ComputeKernel::Fused : ComputeKernel::Dense;
  }
  std::int64_t table_count() const { return specs.size(0); }
  std::int64_t rows_of(std::int64_t table) const { return specs.index(2 * table); }
  std::int64_t columns_of(std::int64_t table) const { return specs.index(2 * table + 1); }
  std::int64_t feature_count() const { return table_map ? table_map->count() : table_count(); }
  std::int64_t table_of(std::int64_t feature) const {
    return table_map ? table_map->index(feature) : feature;
  }
  bool sample_weights_grad() const { return sample_weights && sample_weights->requires_grad(); }
  bool backward() const {
    return autograd != Autograd::Off && (weights.requires_grad() || sample_weights_grad());
  }
  bool has_mixed_widths() const;
  /// How many elements momentum1 and momentum2 have, if the optimizer keeps them.
  std::int64_t state_size() const;

  bool operator==(const BatchedLookup&) const = default;

  /// The tables, one after the other. A table of 8 bits or fewer holds codes.
  Tensor weights;
  /// The rows and the columns of each table.
  Tensor specs;
  Tensor indices;
  /// The bags of the first feature, then those of the second, and a closing offset.
  Tensor offsets;
  std::optional<Tensor> table_map{};
  Pooling pooling = Pooling::Sum;
  std::optional<Tensor> sample_weights{};
  std::optional<Tensor> feature_requires_grad{};
  /// For each feature and rank, how many bags there are.
  std::optional<Tensor> batch_sizes{};
  DType output_dtype = DType::Float32;
  std::optional<double> learning_rate{};
  bool stochastic_rounding = false;
  std::optional<Tensor> table_bits{};
  /// A scale and a bias for each row of each table.
  std::optional<Tensor> scale_bias{};
  /// For each table and index, the row, or -1 for a pruned one.
  std::optional<Tensor> remapping{};
  bool remaps_by_array = true;
  std::optional<std::int64_t> row_alignment{};
  Optimizer optimizer = Optimizer::Sgd;
  double eps = 1e-8;
  double beta1 = 0.9;
  double beta2 = 0.999;
  /// The optimizer's state, laid out as `weights` is. Without it, the state is zero and not judged.
  std::optional<Tensor> momentum1{};
  std::optional<Tensor> momentum2{};
  /// How many steps Adam has taken.
  std::optional<Tensor> step{};
  /// How often forward and backward run.
  std::int64_t iterations = 1;
  std::optional<Tensor> grad_output{};
  Autograd autograd = Autograd::Once;
  std::int64_t threads = 1;
  GuardSide guard = GuardSide::After;
};

/// Throws Misfit if the arguments that describe the module do not fit each other.
void check(const Case& test_case);
/// Null if the offsets divide the indices into the bags of the features.
std::optional<Validity> check_bags(const BatchedLookup& call);
Validity validity(const BatchedLookup& call);

std::vector<Feature> own_features();
void describe(const Case& test_case, Features& features);
std::vector<OracleTensor> oracle(const Case& test_case, Accumulator accumulator);
const CaseGenerator& generator();
Edits own_edits(const Case& test_case);
Edits own_cuts(const Case& test_case);
std::optional<Tensor> plain_values(const Case& test_case, std::string_view parameter);

}  // namespace bagcheck::table_batched_embedding_bag
