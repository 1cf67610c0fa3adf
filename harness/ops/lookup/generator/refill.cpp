#include "ops/lookup/generator/refill.hpp"

#include <algorithm>

#include "generate/draw.hpp"
#include "generate/indices.hpp"
#include "ops/lookup/generator/valid_lookup.hpp"

namespace bagcheck::lookup {
namespace {

rc::Gen<Values> kind_of_values(const Lookup& lookup) {
  using enum Values;
  // The limit is a constant of the graph, and was chosen for values of an ordinary size.
  if (lookup.max_norm || lookup.input.count() == 0) {
    return rc::gen::element(Integers, Negative, Precise, Tied);
  }
  return rc::gen::element(Integers, Negative, Precise, Tied, Poisoned, NonFinite, SignedZeros,
                          Extreme);
}

/// The inner boundaries fall anywhere, which often leaves a short input with an empty bag.
void move_boundaries(Draw& draw, Lookup& lookup) {
  if (!lookup.offsets || lookup.offsets->count() < 2) return;
  if (lookup.offsets->layout() == Layout::Broadcast) return;
  std::vector<double> offsets = lookup.offsets->values();
  const auto position = between(0, lookup.input.count());
  for (double& offset : std::span(offsets).subspan(1)) offset = static_cast<double>(draw(position));
  std::ranges::sort(offsets);
  if (lookup.include_last_offset) offsets.back() = static_cast<double>(lookup.input.count());
  lookup.offsets = lookup.offsets->with_values(std::move(offsets));
}

rc::Gen<Indices> new_indices(const Lookup& lookup) {
  const IndexSpec spec{lookup.input.count(), lookup.rows(), lookup.padding_row()};
  return spec.count > kFewIndices && spec.rows > 2 ? spread_indices(spec, {.runs = false})
                                                   : indices_of_few_rows(spec, TopRow::Likely);
}

}  // namespace

rc::Gen<Lookup> with_new_contents(const Lookup& valid) {
  return compose([valid](Draw& draw) {
    Lookup lookup = valid;
    lookup.input = lookup.input.with_values(draw(new_indices(lookup)).values);
    move_boundaries(draw, lookup);

    const bool weights_grad = lookup.sample_weights && lookup.sample_weights->requires_grad();
    const Recipe recipe{.op = lookup.op,
                        .mode = lookup.mode,
                        .dtype = lookup.weight.dtype(),
                        .scale_grad_by_freq = lookup.scale_grad_by_freq,
                        .sample_weights = lookup.sample_weights.has_value(),
                        .max_norm = lookup.max_norm.has_value(),
                        .grads = static_cast<Grads>((lookup.weight.requires_grad() ? 1 : 0) +
                                                    (weights_grad ? 2 : 0)),
                        .values = draw(kind_of_values(lookup))};
    const BagLayout bags{lookup.input.shape(), *bounds_of(lookup), std::nullopt};
    draw_values(recipe, bags, valid.weight.shape(), draw, lookup);

    lookup.max_norm = valid.max_norm;
    lookup.norm_type = valid.norm_type;
    for (const Feature layout : kLayoutFeatures) {
      if (const Tensor* old = tensor_of(valid, layout)) {
        Tensor& tensor = *tensor_of(lookup, layout);
        tensor = tensor.with_view(old->view());
      }
    }
    return lookup;
  });
}

}  // namespace bagcheck::lookup
