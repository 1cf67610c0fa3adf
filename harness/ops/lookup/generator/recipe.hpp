#pragma once

#include <array>
#include <optional>

#include "generate/choice_space.hpp"
#include "ops/lookup/generator/sizes.hpp"
#include "ops/lookup/lookup.hpp"

// The named choices from which a lookup is built.
namespace bagcheck::lookup {

/// The dimensions of the choice space. Those up to SizeClass are the main ones.
enum class Choice {
  Mode,
  DType,
  Sparse,
  ScaleGradByFreq,
  Padding,
  SampleWeights,
  Grads,
  IncludeLastOffset,
  MaxNorm,
  InputRank,
  IndexDType,
  SizeClass,
  OffsetsDType,
  NormType,
  Autograd,
  Values,
  EmptyBag,
  PaddingOnlyBag,
  WeightLayout,
  InputLayout,
  OffsetsLayout,
  SampleWeightsLayout,
  GradOutputLayout
};

/// What requires grad. With none, a bag takes `_embedding_bag_forward_only`.
enum class Grads { None, Weight, SampleWeights, Both };

/// The first values are those of SizeAxis, along which the case is then large.
enum class SizeClass {
  Columns,
  Rows,
  Bags,
  BagLength,
  Indices,
  RowUses,
  Medium,
  Small,
  NoIndices,
  NoBags,
  NoColumns
};

enum class Values {
  Integers,     ///< Small, so that every order of summation is exact.
  Negative,     ///< The whole table.
  Precise,      ///< With every bit of the dtype in use.
  Tied,         ///< Few distinct ones.
  Poisoned,     ///< NaN and infinity in rows that must not be read.
  NonFinite,    ///< The same in rows that are read.
  SignedZeros,  ///< -0 in rows that are read.
  Extreme       ///< Far from 1, past the range of narrower types.
};

/// How the batches of real data differ from random ones.
enum class BatchPattern {
  Plain,
  HotRow,      ///< One row takes most of the uses.
  SortedBags,  ///< Each ascends, as the rows of a CSR matrix do.
  OneLongBag,  ///< Among short ones.
  PaddedAtStart,
  PaddedAtEnd
};

struct Recipe {
  OpName op;
  Mode mode;
  DType dtype;
  DType index_dtype;
  DType offsets_dtype;
  std::int64_t input_rank;
  bool sparse;
  bool scale_grad_by_freq;
  bool sample_weights;
  bool include_last_offset;
  bool max_norm;
  bool padding_only_bag;
  Padding padding;
  Grads grads;
  NormType norm_type;
  Autograd autograd;
  Values values;
  EmptyBag empty_bag;
  SizeClass size_class;
  std::array<Layout, 5> layouts;

  /// Set if the size class is an axis.
  std::optional<LargeAxis> large_axis{};
  /// Set if the size class is medium.
  std::optional<MediumSizes> medium{};
  /// The indices favour a few rows.
  bool skewed = false;
  BatchPattern batch = BatchPattern::Plain;
  /// Whole rows of the upstream gradient are zero, as where a loss ignores some tokens.
  bool masked_outputs = false;
  Size limit = Size::All;
  /// Leaves out the sizes of 1 and 2 at which most options make no difference.
  bool avoid_tiny_sizes = false;

  bool bagged() const { return op == OpName::EmbeddingBag; }
  Layout layout(Feature feature) const {
    return layouts.at(feature->position - feature::kWeightLayout.position);
  }
  bool large_along(SizeAxis axis) const { return large_axis && large_axis->axis == axis; }
};

/// With the rules that hold for both operators.
ChoiceSpace shared_choice_space();

/// With these choices, and random sizes within their size class. The space must outlive it.
rc::Gen<Recipe> recipe_with(const ChoiceSpace& space, const ChoiceSet& choices, OpName op,
                            Size limit);

/// The set of these values of the choice.
template <typename... Value>
ChoiceSet values_of(const ChoiceSpace& space, Choice choice, Value... values) {
  ChoiceSet set;
  (set.set(space.bit(static_cast<std::size_t>(choice), static_cast<std::size_t>(values))), ...);
  return set;
}

/// The set of the choice's other values.
template <typename... Value>
ChoiceSet values_except(const ChoiceSpace& space, Choice choice, Value... values) {
  return space.values_of(static_cast<std::size_t>(choice)) & ~values_of(space, choice, values...);
}

}  // namespace bagcheck::lookup
