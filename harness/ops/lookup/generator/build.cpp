#include "ops/lookup/generator/build.hpp"

namespace bagcheck::lookup {
namespace {

std::int64_t pick_columns(const Recipe& recipe, const Skeleton& skeleton, std::int64_t rows,
                          SplitMix& random) {
  if (recipe.bulk == Bulk::NoColumns) return 0;
  if (recipe.large_along(Axis::Columns)) return recipe.extent->size;
  if (recipe.proportions) return recipe.proportions->columns;
  const std::int64_t least = recipe.roomy ? 2 : 1;
  if (recipe.extent && recipe.extent->size > 512) return random.between(least, 3);
  // Vectorised kernels are often chosen by the width alone.
  if (recipe.extent && random.chance(0.15)) return random.pick({8, 16});
  if (random.chance(0.06)) return random.pick({16, 17, 32, 33, 64});
  // Equal sizes let a kernel mix up two axes, or broadcast along the wrong one, without an error.
  const std::int64_t other = random.pick({rows, skeleton.bags()});
  if (other >= least && other <= 16 && random.chance(0.1)) return other;
  return random.between(least, 8);
}

Tensor offsets_for(const Recipe& recipe, const Skeleton& skeleton) {
  std::vector<double> offsets(skeleton.bounds.begin(),
                              skeleton.bounds.end() - (recipe.include_last_offset ? 0 : 1));
  const Shape shape = {std::ssize(offsets)};
  return {recipe.offsets_dtype, shape, std::move(offsets), skeleton.steps};
}

void lay_out(const Recipe& recipe, std::initializer_list<Feature> features, SplitMix& random,
             Lookup& lookup) {
  for (const Feature feature : features) {
    Tensor* tensor = tensor_of(lookup, feature);
    if (tensor == nullptr || recipe.layout(feature) == Layout::Contiguous) continue;
    *tensor = tensor->with_layout(recipe.layout(feature), random.next());
  }
}

}  // namespace

Lookup build(const Recipe& recipe, SplitMix& random) {
  const Skeleton skeleton = build_bags(recipe, random);
  const Selection selection = build_indices(recipe, skeleton, random);
  Lookup lookup{.op = recipe.op,
                .input = selection.input,
                .weight = selection.input,  // Until the values are built.
                .mode = recipe.mode,
                .padding_idx = selection.padding_idx,
                .scale_grad_by_freq = recipe.scale_grad_by_freq,
                .sparse = recipe.sparse,
                .include_last_offset = recipe.include_last_offset,
                .autograd = recipe.autograd};
  if (recipe.bagged() && recipe.input_rank == 1) lookup.offsets = offsets_for(recipe, skeleton);
  // Broadcasting changes which rows are read, and the values depend on that.
  lay_out(recipe, {Feature::InputLayout, Feature::OffsetsLayout}, random, lookup);
  build_values(recipe, skeleton,
               {selection.rows, pick_columns(recipe, skeleton, selection.rows, random)}, random,
               lookup);
  lay_out(recipe,
          {Feature::WeightLayout, Feature::PerSampleWeightsLayout, Feature::GradOutputLayout},
          random, lookup);
  return lookup;
}

}  // namespace bagcheck::lookup
