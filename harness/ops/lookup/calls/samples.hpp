#pragma once

#include <optional>
#include <vector>

#include "ops/arguments.hpp"
#include "ops/lookup/lookup.hpp"

// A case of any call and transform stands for plain lookups: one for each sample under vmap, and
// else just one. Rules, oracle, shrinker and generator work on those.
namespace bagcheck::lookup {

using Samples = std::vector<Lookup>;

/// The arguments of the case must fit its transform.
Samples samples_of(const Case& test_case);

/// The samples under the call and transform of `model`, whose tangents, holes and batched layouts
/// are kept as far as they still fit. What the samples share is taken from the first. Null if they
/// cannot be put together.
std::optional<Case> with_samples(const Case& model, const Samples& samples);

/// Why the arguments do not fit the transform, or "".
std::string transform_misfit(const Case& test_case);

inline bool takes_tangents(Transform transform) {
  return transform == Transform::Jvp || transform == Transform::DoubleBackward;
}

/// Each differentiable parameter, and the one that holds its tangent.
inline constexpr std::array<std::pair<std::string_view, std::string_view>, 2> kTangentNames = {
    {{"weight", "weight_tangent"}, {"per_sample_weights", "per_sample_weights_tangent"}}};

/// The parameters that only transforms take.
std::vector<Parameter> transform_parameters(OpName op);

/// Those of them that choose a variant of a transform, and leave its results as they are.
struct TransformOption {
  Feature feature;
  Transform transform;
};
inline constexpr auto kTransformOptions =
    std::to_array<TransformOption>({{feature::kVmapDim, Transform::Vmap},
                                    {feature::kComputedIndices, Transform::Compile},
                                    {feature::kConsumer, Transform::Compile}});

}  // namespace bagcheck::lookup
