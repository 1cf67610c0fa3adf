#include "ops/lookup/generator/valid_lookup.hpp"

#include "generate/draw.hpp"
#include "generate/layouts.hpp"

namespace bagcheck::lookup {
namespace {

rc::Gen<std::int64_t> column_count(const Recipe& recipe, std::int64_t rows, std::int64_t bags) {
  if (recipe.size_class == SizeClass::NoColumns) return exactly(0);
  if (recipe.large_along(SizeAxis::Columns)) return exactly(recipe.large_axis->size);
  if (recipe.medium) return exactly(recipe.medium->columns);
  const std::int64_t least = recipe.avoid_tiny_sizes ? 2 : 1;
  if (recipe.large_axis && recipe.large_axis->size > 512) return between(least, 3);
  return compose([&recipe, rows, bags, least](Draw& draw) {
    // Vectorised kernels are often chosen by the width alone.
    static const auto whole_vectors = rc::gen::element<std::int64_t>(8, 16);
    static const auto near_vectors = rc::gen::element<std::int64_t>(16, 17, 32, 33, 64);
    if (recipe.large_axis && draw(chance(0.15))) return draw(whole_vectors);
    if (draw(chance(0.06))) return draw(near_vectors);
    // Equal sizes let a kernel mix up two axes, or broadcast along the wrong one, without an error.
    if (draw(chance(0.1))) {
      const std::int64_t other = draw(rc::gen::element(rows, bags));
      if (other >= least && other <= 16) return other;
    }
    return draw(between(least, 8));
  });
}

Tensor offsets_for(const Recipe& recipe, const BagLayout& bags) {
  std::vector<double> offsets(bags.bounds.begin(),
                              bags.bounds.end() - (recipe.include_last_offset ? 0 : 1));
  const Shape shape = {std::ssize(offsets)};
  return {recipe.offsets_dtype, shape, std::move(offsets), bags.steps};
}

void draw_views(const Recipe& recipe, std::initializer_list<Feature> features, Draw& draw,
                Lookup& lookup) {
  for (const Feature feature : features) {
    Tensor* tensor = tensor_of(lookup, feature);
    if (tensor == nullptr || recipe.layout(feature) == Layout::Contiguous) continue;
    *tensor = draw(in_layout(*tensor, recipe.layout(feature)));
  }
}

}  // namespace

rc::Gen<Lookup> valid_lookup(const Recipe& recipe) {
  return compose([&recipe](Draw& draw) {
    const BagLayout bags = draw(bag_layout(recipe));
    const IndexInput input = draw(index_input(recipe, bags));
    const std::int64_t columns = draw(column_count(recipe, input.rows, bags.count()));
    Lookup lookup{.op = recipe.op,
                  .input = input.tensor,
                  .weight = input.tensor,  // Until the values are drawn.
                  .mode = recipe.mode,
                  .padding_idx = input.padding_idx,
                  .scale_grad_by_freq = recipe.scale_grad_by_freq,
                  .sparse = recipe.sparse,
                  .include_last_offset = recipe.include_last_offset,
                  .autograd = recipe.autograd};
    if (recipe.bagged() && recipe.input_rank == 1) lookup.offsets = offsets_for(recipe, bags);
    // Broadcasting changes which rows are read, and the values depend on that.
    draw_views(recipe, {feature::kInputLayout, feature::kOffsetsLayout}, draw, lookup);
    draw_values(recipe, bags, {input.rows, columns}, draw, lookup);
    draw_views(
        recipe,
        {feature::kWeightLayout, feature::kPerSampleWeightsLayout, feature::kGradOutputLayout},
        draw, lookup);
    return lookup;
  });
}

}  // namespace bagcheck::lookup
