#include "ops/lookup/reshape.hpp"

#include <algorithm>

namespace bagcheck::lookup {
namespace {

Tensor reshaped(const Tensor& tensor, Shape shape) {
  return tensor.with_contents(std::move(shape), tensor.values());
}

Tensor offsets_from(const Bounds& bounds, const Lookup& lookup) {
  std::vector<double> offsets(bounds.begin(), bounds.end() - (lookup.include_last_offset ? 0 : 1));
  const Shape shape = {std::ssize(offsets)};
  return lookup.offsets ? lookup.offsets->with_contents(shape, std::move(offsets))
                        : Tensor(DType::Int64, shape, std::move(offsets));
}

std::optional<Shape> input_shape_of_rank(const Lookup& lookup, std::int64_t rank) {
  const std::int64_t count = lookup.input.count();
  if (rank == 1) return Shape{count};
  if (lookup.bagged()) {
    const Bounds bounds = *bounds_of(lookup);
    if (rank != 2 || count == 0) return std::nullopt;
    for (std::int64_t bag = 0; bag < std::ssize(bounds); ++bag) {
      if (bounds[bag] != bag * bounds[1]) return std::nullopt;
    }
    return Shape{count / bounds[1], bounds[1]};
  }
  if (rank == 0) return count == 1 ? std::optional(Shape()) : std::nullopt;
  Shape shape = lookup.input.shape();
  while (std::ssize(shape) < rank) shape.insert(shape.begin(), 1);
  for (; std::ssize(shape) > rank; shape.erase(shape.begin())) shape[1] *= shape[0];
  return shape;
}

}  // namespace

Lookup with_bags(Lookup lookup, const Picks& bags) {
  const Bounds old = *bounds_of(lookup);
  Picks positions;
  Bounds bounds = {0};
  for (const std::int64_t bag : bags) {
    for (std::int64_t at = old[bag]; at < old[bag + 1]; ++at) positions.push_back(at);
    bounds.push_back(std::ssize(positions));
  }
  lookup.input = lookup.input.taken(0, positions);
  if (auto& weights = lookup.sample_weights) weights = weights->taken(0, positions);
  if (auto& upstream = lookup.grad_output) upstream = upstream->taken(0, bags);
  lookup.offsets = offsets_from(bounds, lookup);
  return lookup;
}

Lookup with_slices(Lookup lookup, const Picks& slices) {
  lookup.input = lookup.input.taken(0, slices);
  for (auto* tensor : {&lookup.sample_weights, &lookup.grad_output}) {
    if (*tensor) *tensor = (*tensor)->taken(0, slices);
  }
  return lookup;
}

Lookup with_columns(Lookup lookup, const Picks& columns) {
  lookup.weight = lookup.weight.taken(1, columns);
  if (auto& upstream = lookup.grad_output) {
    upstream = upstream->taken(upstream->rank() - 1, columns);
  }
  return lookup;
}

std::optional<Lookup> with_input_rank(Lookup lookup, std::int64_t rank) {
  const auto shape = input_shape_of_rank(lookup, rank);
  if (!shape) return std::nullopt;
  if (lookup.bagged()) {
    lookup.offsets =
        rank == 1 ? std::optional(offsets_from(*bounds_of(lookup), lookup)) : std::nullopt;
  }
  lookup.input = reshaped(lookup.input, *shape);
  if (auto& weights = lookup.sample_weights) weights = reshaped(*weights, *shape);
  if (auto& upstream = lookup.grad_output) upstream = reshaped(*upstream, output_shape(lookup));
  return lookup;
}

Lookup with_dtype(Lookup lookup, DType dtype) {
  for (auto* tensor : {&lookup.sample_weights, &lookup.grad_output}) {
    if (*tensor && (*tensor)->dtype() == lookup.weight.dtype())
      *tensor = (*tensor)->with_dtype(dtype);
  }
  lookup.weight = lookup.weight.with_dtype(dtype);
  return lookup;
}

Lookup with_grads(Lookup lookup, bool weight, bool sample_weights) {
  lookup.weight = lookup.weight.with_grad(weight && is_floating(lookup.weight.dtype()));
  if (auto& weights = lookup.sample_weights) {
    weights = weights->with_grad(sample_weights && is_floating(weights->dtype()));
  }
  if (!lookup.backward()) lookup.grad_output.reset();
  if (!lookup.backward() && !weight && !sample_weights) lookup.autograd = Autograd::Once;
  return lookup;
}

}  // namespace bagcheck::lookup
