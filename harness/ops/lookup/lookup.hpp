#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/axes.hpp"
#include "core/case.hpp"
#include "ops/lookup/feature_specs.hpp"

// What `embedding` and `embedding_bag` share: `embedding` is a sum over bags of one index each,
// except that it reads the padding row.
namespace bagcheck::lookup {

/// A call of either operator, with typed arguments.
struct Lookup {
  OpName op;
  Tensor input;
  Tensor weight;
  std::optional<Tensor> offsets{};
  std::optional<Tensor> sample_weights{};
  std::optional<Tensor> grad_output{};
  Mode mode = Mode::Sum;
  std::optional<std::int64_t> padding_idx{};
  std::optional<double> max_norm{};
  double norm_type = 2;
  bool scale_grad_by_freq = false;
  bool sparse = false;
  bool include_last_offset = false;
  Autograd autograd = Autograd::Once;
  std::int64_t threads = 1;
  GuardSide guard = GuardSide::After;

  bool bagged() const { return op == OpName::EmbeddingBag; }
  std::int64_t rows() const { return weight.rank() > 0 ? weight.size(0) : 1; }
  std::int64_t columns() const { return weight.rank() > 1 ? weight.size(1) : 1; }
  bool weight_grad() const { return autograd != Autograd::Off && weight.requires_grad(); }
  bool sample_weights_grad() const {
    return autograd != Autograd::Off && sample_weights && sample_weights->requires_grad();
  }
  bool backward() const { return weight_grad() || sample_weights_grad(); }
  /// Counted from the start; null without padding.
  std::optional<std::int64_t> padding_row() const;

  bool operator==(const Lookup&) const = default;
};

Lookup from_case(const Case& test_case);
Case to_case(const Lookup& lookup, const Signature& signature);

/// Where a lookup has an empty bag.
enum class EmptyBag { None, First, Middle, Last };

/// Null unless the arguments' shapes and the offsets divide the input into bags.
std::optional<Bounds> bounds_of(const Lookup& lookup);

/// Of a lookup that has bounds.
Shape output_shape(const Lookup& lookup);

/// Calls `visit(tensor)` on each tensor argument that is given.
template <typename AnyLookup, typename Visit>
void for_each_tensor(AnyLookup& lookup, Visit visit) {
  visit(lookup.input);
  visit(lookup.weight);
  for (auto* tensor : {&lookup.offsets, &lookup.sample_weights, &lookup.grad_output}) {
    if (*tensor) visit(**tensor);
  }
}

/// The tensor that one of the layout features describes, or null if it is not given.
template <typename AnyLookup>
auto* tensor_of(AnyLookup& lookup, Feature layout) {
  if (layout == feature::kWeightLayout) return &lookup.weight;
  if (layout == feature::kInputLayout) return &lookup.input;
  auto& tensor = layout == feature::kOffsetsLayout      ? lookup.offsets
                 : layout == feature::kGradOutputLayout ? lookup.grad_output
                                                        : lookup.sample_weights;
  return tensor ? &*tensor : nullptr;
}

inline constexpr std::array<Feature, 5> kLayoutFeatures = {
    feature::kWeightLayout, feature::kInputLayout, feature::kOffsetsLayout,
    feature::kPerSampleWeightsLayout, feature::kGradOutputLayout};

}  // namespace bagcheck::lookup
