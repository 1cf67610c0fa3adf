#include "ops/lookup/edits.hpp"

#include <algorithm>
#include <numeric>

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

/// Sends each index and the padding row through `new_row`, for a table of `rows` rows. Those
/// outside the old table stay as far outside the new one.
template <typename Map>
void relabel(Lookup& lookup, std::int64_t rows, Map new_row) {
  const std::int64_t old_rows = lookup.rows();
  const auto moved = [&](std::int64_t row) {
    // An index past 32 bits is there for its low ones.
    return row < 0 || row > INT32_MAX ? row
           : row >= old_rows          ? row - old_rows + rows
                                      : new_row(row);
  };
  std::vector<double> indices = lookup.input.values();
  for (double& index : indices) {
    index = static_cast<double>(moved(static_cast<std::int64_t>(index)));
  }
  lookup.input = lookup.input.with_values(std::move(indices));
  if (lookup.padding_idx) {
    lookup.padding_idx = moved(*lookup.padding_row()) - (*lookup.padding_idx < 0 ? rows : 0);
  }
}

void swap_rows(Lookup& lookup, std::int64_t one, std::int64_t other) {
  Picks order = run_of(0, lookup.rows());
  std::swap(order[one], order[other]);
  relabel(lookup, lookup.rows(), [&](std::int64_t row) { return order[row]; });
  lookup.weight = lookup.weight.taken(0, order);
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

Picks run_of(std::int64_t first, std::int64_t end) {
  Picks picks(static_cast<std::size_t>(end - first));
  std::iota(picks.begin(), picks.end(), first);
  return picks;
}

void Bagging::close(std::int64_t source) {
  bounds.push_back(std::ssize(positions));
  sources.push_back(source);
}

void Bagging::add(std::int64_t source, std::int64_t first, std::int64_t end) {
  for (std::int64_t position = first; position < end; ++position) positions.push_back(position);
  close(source);
}

Lookup rebagged(Lookup lookup, const Bagging& bagging) {
  if (!lookup.bagged()) return with_slices(std::move(lookup), 0, bagging.positions);
  lookup.input = lookup.input.taken(0, bagging.positions);
  if (auto& weights = lookup.sample_weights) weights = weights->taken(0, bagging.positions);
  if (auto& upstream = lookup.grad_output) upstream = upstream->taken(0, bagging.sources);
  lookup.offsets = offsets_from(bagging.bounds, lookup);
  return lookup;
}

Lookup with_bags(const Lookup& lookup, const Picks& bags) {
  const Bounds bounds = *bounds_of(lookup);
  Bagging bagging;
  for (const std::int64_t bag : bags) bagging.add(bag, bounds[bag], bounds[bag + 1]);
  return rebagged(lookup, bagging);
}

Lookup with_positions(const Lookup& lookup, const Picks& positions) {
  const Bounds bounds = *bounds_of(lookup);
  Bagging bagging;
  auto next = positions.begin();
  for (std::int64_t bag = 0; bag + 1 < std::ssize(bounds); ++bag) {
    const auto first = next;
    while (next != positions.end() && *next < bounds[bag + 1]) bagging.positions.push_back(*next++);
    if (next != first || bounds[bag] == bounds[bag + 1]) bagging.close(bag);
  }
  return rebagged(lookup, bagging);
}

Lookup with_empty_bag(const Lookup& lookup, EmptyBag place) {
  const Bounds bounds = *bounds_of(lookup);
  Picks bags = run_of(0, std::ssize(bounds) - 1);
  const auto is_empty = [&](std::int64_t bag) { return bounds[bag] == bounds[bag + 1]; };
  const auto empty = std::ranges::find_if(bags, is_empty);
  if (empty == bags.end() || lookup.input.count() == 0) return lookup;
  const std::int64_t moved = *empty;
  std::erase_if(bags, is_empty);
  if (place == EmptyBag::Middle && bags.size() == 1) bags.push_back(bags.front());
  if (place == EmptyBag::First) bags.insert(bags.begin(), moved);
  if (place == EmptyBag::Middle) bags.insert(bags.begin() + 1, moved);
  if (place == EmptyBag::Last) bags.push_back(moved);
  return with_bags(lookup, bags);
}

Lookup with_a_bag_per_index(const Lookup& lookup) {
  const Bounds bounds = *bounds_of(lookup);
  Bagging bagging;
  for (std::int64_t bag = 0; bag + 1 < std::ssize(bounds); ++bag) {
    for (std::int64_t at = bounds[bag]; at < bounds[bag + 1]; ++at) bagging.add(bag, at, at + 1);
  }
  return rebagged(lookup, bagging);
}

Lookup with_slices(Lookup lookup, std::int64_t dim, const Picks& slices) {
  lookup.input = lookup.input.taken(dim, slices);
  if (auto& weights = lookup.sample_weights) weights = weights->taken(dim, slices);
  if (auto& upstream = lookup.grad_output; upstream && (!lookup.bagged() || dim == 0)) {
    upstream = upstream->taken(dim, slices);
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

Lookup with_rows(Lookup lookup, const Picks& rows) {
  relabel(lookup, std::ssize(rows), [&](std::int64_t row) {
    return std::max<std::int64_t>(std::ranges::upper_bound(rows, row) - rows.begin() - 1, 0);
  });
  lookup.weight = lookup.weight.taken(0, rows);
  return lookup;
}

Lookup with_unused_row(Lookup lookup) {
  const Shape shape = {lookup.rows() + 1, lookup.columns()};
  std::vector<double> values =
      expand(plain_fill_for(feature::kWeightLayout), element_count(shape), lookup.weight.dtype());
  std::ranges::copy(lookup.weight.values(), values.begin());
  relabel(lookup, shape[0], std::identity());
  lookup.weight = lookup.weight.with_contents(shape, std::move(values));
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

Lookup with_last_offset(Lookup lookup, bool included) {
  const Bounds bounds = *bounds_of(lookup);
  lookup.include_last_offset = included;
  if (lookup.offsets) lookup.offsets = offsets_from(bounds, lookup);
  return lookup;
}

Lookup with_padding(Lookup lookup, Padding padding) {
  std::int64_t row = lookup.padding_row().value_or(lookup.rows());
  lookup.padding_idx.reset();
  if (padding == Padding::None) return lookup;
  if (row < 0 || row > lookup.rows()) row = lookup.rows();
  const std::int64_t rows = padding == Padding::Inner ? 3 : padding == Padding::Last ? 2 : 1;
  while (lookup.rows() < std::max(rows, row + 1)) lookup = with_unused_row(std::move(lookup));
  const std::int64_t target = padding == Padding::First   ? 0
                              : padding == Padding::Inner ? 1
                              : padding == Padding::Last  ? lookup.rows() - 1
                                                          : row;
  swap_rows(lookup, row, target);
  lookup.padding_idx = padding == Padding::Negative ? target - lookup.rows() : target;
  return lookup;
}

Lookup with_dtype(Lookup lookup, DType dtype) {
  const DType old = lookup.weight.dtype();
  for (const Feature layout : std::initializer_list<Feature>{
           feature::kWeightLayout, feature::kPerSampleWeightsLayout, feature::kGradOutputLayout}) {
    Tensor* tensor = tensor_of(lookup, layout);
    if (tensor != nullptr && tensor->dtype() == old) *tensor = tensor->with_dtype(dtype);
  }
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

Fill plain_fill_for(Feature layout) {
  // Prime periods, so that rows a power of two apart differ.
  if (layout == feature::kWeightLayout) return {Pattern::Arange, 1, 61};
  return layout == feature::kGradOutputLayout ? Fill{Pattern::Arange, 1, 7}
                                              : Fill{Pattern::Arange, 2, 4};
}

Tensor plain_like(const Tensor& tensor, Feature layout) {
  return tensor.with_contents(tensor.shape(), plain_fill_for(layout));
}

Lookup with_plain_values(Lookup lookup) {
  for (const Feature layout : std::initializer_list<Feature>{
           feature::kWeightLayout, feature::kPerSampleWeightsLayout, feature::kGradOutputLayout}) {
    if (Tensor* tensor = tensor_of(lookup, layout)) *tensor = plain_like(*tensor, layout);
  }
  return lookup;
}

}  // namespace bagcheck::lookup
