#include "ops/lookup/calls/jagged.hpp"

#include <algorithm>

#include "ops/lookup/reshape.hpp"

namespace bagcheck::lookup {
namespace {

/// Not 0, so that a hole which is read shows.
constexpr double kWeightOfAHole = 3;

Tensor listed(DType dtype, std::vector<double> values) {
  const Shape shape = {std::ssize(values)};
  return {dtype, shape, std::move(values)};
}

void fit_lengths(const Lookup& lookup, std::vector<std::int64_t>& lengths) {
  if (lookup.bagged()) {
    const Bounds bounds = *bounds_of(lookup);
    lengths.resize(bounds.size() - 1);
    std::transform(bounds.begin() + 1, bounds.end(), bounds.begin(), lengths.begin(), std::minus());
    return;
  }
  std::int64_t left = lookup.input.count();
  for (std::int64_t& length : lengths) {
    length = &length == &lengths.back() ? left : std::min(length, left);
    left -= length;
  }
}

/// The values with what `fill` gives for each index of the holes.
template <typename FillHole>
Tensor spread_out(const Tensor& tensor, const Components& components, FillHole fill) {
  std::vector<double> values;
  auto next = tensor.values().begin();
  for (std::size_t index = 0; index < components.holes.size(); ++index) {
    std::ranges::transform(components.holes[index], std::back_inserter(values), fill);
    if (index == components.lengths.size()) break;
    values.insert(values.end(), next, next + components.lengths[index]);
    next += components.lengths[index];
  }
  return listed(tensor.dtype(), std::move(values)).with_grad(tensor.requires_grad());
}

}  // namespace

bool Components::has_holes() const {
  return std::ranges::any_of(holes, [](const auto& hole) { return !hole.empty(); });
}

Components components_of(const Case& test_case) {
  const Tensor& offsets = *test_case.tensor("jagged_offsets");
  const Tensor* lengths = test_case.tensor("jagged_lengths");
  const auto values = test_case.tensor("input")->values().begin();
  Components components;
  components.holes.emplace_back(values, values + offsets.index(0));
  for (std::int64_t index = 0; index + 1 < offsets.count(); ++index) {
    const std::int64_t room = offsets.index(index + 1) - offsets.index(index);
    const std::int64_t length =
        components.lengths.emplace_back(lengths != nullptr ? lengths->index(index) : room);
    components.holes.emplace_back(values + offsets.index(index) + length,
                                  values + offsets.index(index + 1));
  }
  return components;
}

std::vector<std::int64_t> component_positions(const Case& test_case) {
  const Tensor& offsets = *test_case.tensor("jagged_offsets");
  Picks positions;
  for (std::int64_t index = 0; const std::int64_t length : components_of(test_case).lengths) {
    const Picks own = run_of(offsets.index(index), offsets.index(index) + length);
    positions.insert(positions.end(), own.begin(), own.end());
    ++index;
  }
  return positions;
}

Lookup without_holes(Lookup lookup, const Case& test_case) {
  const Picks positions = component_positions(test_case);
  lookup.input = lookup.input.with_layout(Layout::Contiguous).taken(0, positions);
  if (auto& weights = lookup.sample_weights) {
    weights = weights->with_layout(Layout::Contiguous).taken(0, positions);
  }
  if (!lookup.bagged()) return lookup;
  std::vector<double> offsets = {0};
  for (const std::int64_t length : components_of(test_case).lengths) {
    offsets.push_back(offsets.back() + static_cast<double>(length));
  }
  if (!lookup.include_last_offset) offsets.pop_back();
  lookup.offsets = listed(test_case.tensor("jagged_offsets")->dtype(), std::move(offsets));
  return lookup;
}

std::optional<Case> as_jagged(const Lookup& lookup, Components components,
                              const Signature& signature) {
  if (lookup.input.rank() != 1 || !bounds_of(lookup)) return std::nullopt;
  fit_lengths(lookup, components.lengths);
  if (components.lengths.empty()) return std::nullopt;
  if (lookup.rows() == 0) components.holes.clear();
  components.holes.resize(components.lengths.size() + 1);

  Lookup spread = lookup;
  const auto last_row = static_cast<double>(lookup.rows() - 1);
  spread.input = spread_out(lookup.input, components,
                            [&](double row) { return std::clamp(row, 0.0, last_row); });
  if (auto& weights = spread.sample_weights) {
    weights = spread_out(*weights, components, [](double /*row*/) { return kWeightOfAHole; });
  }
  spread.offsets.reset();
  std::vector<double> offsets = {static_cast<double>(components.holes.front().size())};
  for (std::size_t index = 0; index < components.lengths.size(); ++index) {
    offsets.push_back(
        offsets.back() +
        static_cast<double>(components.lengths[index] + std::ssize(components.holes[index + 1])));
  }
  const DType dtype = lookup.offsets ? lookup.offsets->dtype() : DType::Int64;
  Case test_case = to_case(spread, signature);
  test_case.transform = Transform::Jagged;
  set_argument(test_case, "jagged_offsets", listed(dtype, std::move(offsets)));
  if (components.has_holes()) {
    set_argument(test_case, "jagged_lengths",
                 listed(dtype, {components.lengths.begin(), components.lengths.end()}));
  }
  return test_case;
}

std::optional<Case> as_jagged(const Lookup& lookup, const Case& model) {
  std::optional<Case> test_case = as_jagged(lookup, components_of(model), *model.signature);
  for (const std::string_view name : {"input", "per_sample_weights"}) {
    const Tensor* before = model.tensor(name);
    const Tensor* tensor = test_case ? test_case->tensor(name) : nullptr;
    if (before != nullptr && tensor != nullptr)
      set_argument(*test_case, name, tensor->with_layout(before->layout()));
  }
  return test_case;
}

std::string_view jagged_misfit(const Lookup& lookup, const Case& test_case) {
  const Tensor* offsets = test_case.tensor("jagged_offsets");
  const Tensor* lengths = test_case.tensor("jagged_lengths");
  const auto is_list = [](const Tensor& tensor) {
    return tensor.rank() == 1 && (tensor.dtype() == DType::Int64 || tensor.dtype() == DType::Int32);
  };
  if (lookup.input.rank() != 1 || lookup.offsets ||
      (lookup.sample_weights && lookup.sample_weights->shape() != lookup.input.shape())) {
    return "jagged needs a 1-D input without offsets, and per_sample_weights of its shape";
  }
  if (offsets == nullptr || !is_list(*offsets) || offsets->count() < 2 ||
      !std::ranges::is_sorted(offsets->values()) || offsets->index(0) < 0 ||
      (lengths == nullptr && offsets->index(0) > 0) ||
      offsets->index(offsets->count() - 1) != lookup.input.count()) {
    return "jagged needs jagged_offsets: two or more integers that ascend from 0 to the length of "
           "the input";
  }
  if (lengths == nullptr) return "";
  bool fit = is_list(*lengths) && lengths->count() + 1 == offsets->count();
  for (std::int64_t index = 0; fit && index < lengths->count(); ++index) {
    fit = lengths->index(index) >= 0 &&
          offsets->index(index) + lengths->index(index) <= offsets->index(index + 1);
  }
  return fit ? ""
             : "jagged_lengths needs an integer for each component, which must end before the next";
}

}  // namespace bagcheck::lookup
