#include "ops/lookup/shrinker/variations.hpp"

#include "core/values_json.hpp"
#include "ops/lookup/edits.hpp"

namespace bagcheck::lookup {
namespace {

using Neighbours = std::vector<Neighbour>;

template <typename Change>
void add_changed(const Lookup& lookup, Feature feature, Neighbours& neighbours, Change change) {
  neighbours.push_back({lookup, feature});
  change(neighbours.back().lookup);
}

Tensor with_other_index_dtype(const Tensor& tensor) {
  if (is_floating(tensor.dtype())) return tensor;
  const bool fits =
      std::ranges::all_of(tensor.values(), [](double index) { return std::abs(index) < 0x1p31; });
  return tensor.with_dtype(tensor.dtype() == DType::Int64 && fits ? DType::Int32 : DType::Int64);
}

/// Those of the same family that can hold the table.
std::vector<DType> other_table_dtypes(const Lookup& lookup) {
  const DType own = lookup.weight.dtype();
  if (is_floating(own)) return {kFloatingDTypes.begin(), kFloatingDTypes.end()};
  if (lookup.bagged()) return {};
  if (is_complex(own))
    return own == DType::Complex64 ? std::vector{DType::Complex128} : std::vector<DType>();
  std::vector<DType> dtypes = {DType::Int64, DType::Int32, DType::Int16,
                               DType::Int8,  DType::UInt8, DType::Bool};
  std::erase_if(dtypes, [&](DType dtype) {
    return !std::ranges::all_of(lookup.weight.values(),
                                [&](double value) { return misfit(value, dtype).empty(); });
  });
  return dtypes;
}

void add_option_neighbours(const Lookup& lookup, Neighbours& neighbours) {
  const auto vary = [&](Feature feature, auto change) {
    add_changed(lookup, feature, neighbours, change);
  };
  for (const DType dtype : other_table_dtypes(lookup)) {
    neighbours.push_back({with_dtype(lookup, dtype), feature::kDType});
  }
  if (lookup.weight.skipped_rows() == 0) {
    vary(feature::kIndexDType,
         [](Lookup& other) { other.input = with_other_index_dtype(other.input); });
  }
  vary(feature::kSparse, [](Lookup& other) { other.sparse = !other.sparse; });
  vary(feature::kScaleGradByFreq,
       [](Lookup& other) { other.scale_grad_by_freq = !other.scale_grad_by_freq; });
  neighbours.push_back(
      {with_grads(lookup, true, lookup.sample_weights_grad()), feature::kWeightGrad});
  for (const double norm_type : {1.0, 3.0, std::numeric_limits<double>::infinity()}) {
    if (lookup.max_norm) {
      vary(feature::kNormType, [&](Lookup& other) { other.norm_type = norm_type; });
    }
  }
  if (!lookup.bagged()) return;
  for (const Mode mode : {Mode::Sum, Mode::Mean, Mode::Max}) {
    vary(feature::kMode, [&](Lookup& other) { other.mode = mode; });
  }
  vary(feature::kPerSampleWeights, [](Lookup& other) {
    if (other.sample_weights) return;
    other.sample_weights = Tensor(other.weight.dtype(), other.input.shape(),
                                  plain_fill_for(feature::kPerSampleWeightsLayout));
  });
  vary(feature::kOffsetsDType, [](Lookup& other) {
    if (other.offsets) other.offsets = with_other_index_dtype(*other.offsets);
  });
}

/// Each position reads a row of its own, with the values that it read before.
Lookup with_distinct_rows(Lookup lookup) {
  Picks rows(lookup.input.values().begin(), lookup.input.values().end());
  if (lookup.padding_idx || rows.empty() || std::ranges::min(rows) < 0 ||
      std::ranges::max(rows) >= lookup.rows()) {
    return lookup;
  }
  lookup.weight = lookup.weight.taken(0, rows);
  lookup.input =
      lookup.input.with_layout(Layout::Contiguous)
          .with_contents(lookup.input.shape(), Fill{.high = static_cast<double>(rows.size())});
  return lookup;
}

/// Every bag ends with an index of a new row.
Lookup with_longer_bags(const Lookup& lookup) {
  const Bounds bounds = *bounds_of(lookup);
  Bagging bagging;
  for (std::int64_t bag = 0; bag + 1 < std::ssize(bounds); ++bag) {
    const Picks own = run_of(bounds[bag], bounds[bag + 1]);
    bagging.positions.insert(bagging.positions.end(), own.begin(), own.end());
    if (!own.empty()) bagging.positions.push_back(own.back());
    bagging.close(bag);
  }
  Lookup longer = with_unused_row(rebagged(lookup, bagging));
  std::vector<double> indices = longer.input.values();
  for (const std::int64_t end : bagging.bounds) {
    if (end > 0) indices[end - 1] = static_cast<double>(lookup.rows());
  }
  longer.input = longer.input.with_values(std::move(indices));
  return longer;
}

/// As many bags, of which only the last holds anything.
Lookup with_leading_bags_emptied(const Lookup& lookup) {
  const Bounds bounds = *bounds_of(lookup);
  Bagging bagging;
  for (std::int64_t bag = 0; bag + 1 < std::ssize(bounds); ++bag) {
    bagging.add(bag, bounds[bag], bounds[bag + 2 == std::ssize(bounds) ? bag + 1 : bag]);
  }
  return rebagged(lookup, bagging);
}

Lookup with_second_column(const Lookup& lookup) {
  return lookup.columns() == 1 ? with_columns(lookup, {0, 0}) : lookup;
}

/// A fault may need two elements, and not care along which axis.
void add_wider_and_shorter(const Lookup& lookup, Neighbours& neighbours) {
  if (lookup.columns() != 1) return;
  const auto add = [&](const Lookup& shorter) {
    Lookup wider = with_second_column(shorter);
    for (const Feature feature :
         std::initializer_list<Feature>{feature::kWeightLayout, feature::kGradOutputLayout}) {
      if (const Tensor* old = tensor_of(lookup, feature)) {
        *tensor_of(wider, feature) = tensor_of(wider, feature)->with_layout(old->layout());
      }
    }
    neighbours.push_back({with_plain_values(wider), std::nullopt});
  };
  if (lookup.rows() == 2) add(with_rows(lookup, {0}));
  if (lookup.input.shape() == Shape{2})
    add(lookup.offsets ? with_positions(lookup, {0}) : with_slices(lookup, 0, {0}));
}

void add_structure_neighbours(const Lookup& lookup, Neighbours& neighbours) {
  for (const std::int64_t rank : {0, 1, 2, 3}) {
    if (auto ranked = with_input_rank(lookup, rank)) {
      neighbours.push_back({*ranked, feature::kInputRank});
    }
  }
  if (lookup.weight.skipped_rows() > 0) return;
  for (const Padding padding : {Padding::First, Padding::Last, Padding::Inner, Padding::Negative}) {
    Lookup padded = with_padding(lookup, padding);
    // If it needs one more row, a fault of just so many rows would be put down to the padding.
    const bool resized = lookup.rows() > 4 && padded.rows() != lookup.rows();
    neighbours.push_back(
        {std::move(padded), resized ? std::nullopt : std::optional<Feature>(feature::kPaddingIdx)});
    // A minimal case has one row, and so uses its padding row whether the fault needs that or not.
    if (lookup.padding_idx) {
      neighbours.push_back(
          {with_padding(with_padding(lookup, Padding::None), padding), std::nullopt});
    }
  }
  neighbours.push_back({with_second_column(lookup), feature::kColumns});
  neighbours.push_back({with_distinct_rows(lookup), std::nullopt});
  add_wider_and_shorter(lookup, neighbours);
  if (!lookup.bagged()) return;
  neighbours.push_back(
      {with_last_offset(lookup, !lookup.include_last_offset), feature::kIncludeLastOffset});
  if (output_shape(lookup).front() == 1) {
    neighbours.push_back(
        {lookup.offsets ? with_bags(lookup, {0, 0}) : with_slices(lookup, 0, {0, 0}),
         feature::kBags});
  }
  if (!lookup.offsets) return;
  neighbours.push_back({with_a_bag_per_index(lookup), std::nullopt});
  neighbours.push_back({with_longer_bags(lookup), std::nullopt});
  neighbours.push_back({with_leading_bags_emptied(lookup), std::nullopt});
  for (const EmptyBag place : {EmptyBag::First, EmptyBag::Middle, EmptyBag::Last}) {
    neighbours.push_back({with_empty_bag(lookup, place), std::nullopt});
  }
}

/// A minimal case has no room for most layouts, so these are tried on a larger one.
void add_layout_neighbours(const Lookup& lookup, Neighbours& neighbours) {
  Lookup larger = with_second_column(lookup);
  if (lookup.input.rank() > 0 && lookup.input.count() > 0) {
    const auto twice = [](std::int64_t size) { return size == 1 ? Picks{0, 0} : run_of(0, size); };
    larger = larger.offsets ? with_bags(larger, twice(output_shape(larger).front()))
                            : with_slices(larger, 0, twice(larger.input.size(0)));
  }
  larger = with_plain_values(larger.rows() == 1 ? with_distinct_rows(larger) : larger);
  for (const Feature feature : kLayoutFeatures) {
    const Tensor* tensor = tensor_of(lookup, feature);
    if (tensor == nullptr || tensor->layout() == Layout::Contiguous) continue;
    for (const Layout layout :
         {Layout::Offset, Layout::Strided, Layout::Gapped, Layout::Transposed, Layout::Broadcast}) {
      Lookup other = larger;
      Tensor* own = tensor_of(other, feature);
      *own = own->with_layout(layout);
      if (own->layout() == layout) neighbours.push_back({other, std::nullopt});
    }
  }
}

}  // namespace

std::vector<Neighbour> neighbours_of(const Lookup& lookup) {
  Neighbours neighbours;
  add_option_neighbours(lookup, neighbours);
  if (bounds_of(lookup)) {
    add_structure_neighbours(lookup, neighbours);
    if (lookup.weight.skipped_rows() == 0) add_layout_neighbours(lookup, neighbours);
  }
  std::erase_if(neighbours, [&](const Neighbour& other) { return other.lookup == lookup; });
  return neighbours;
}

}  // namespace bagcheck::lookup
