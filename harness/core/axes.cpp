#include "core/axes.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace bagcheck {
namespace {

/// The arguments as one step sees them: its own, and else the case's.
struct Scope {
  const Case& whole;
  const std::vector<Argument>& own;

  const Argument& at(std::size_t slot) const {
    return std::holds_alternative<std::monostate>(own[slot]) ? whole.value_of(slot) : own[slot];
  }

  bool has_closing_offset(std::size_t slot) const {
    const Parameter& parameter = whole.parameter(slot);
    if (parameter.closed_when.empty()) return parameter.bag_marks == BagMarks::Bounds;
    return at(whole.signature->slot_of(parameter.closed_when)) == Argument(true);
  }

  /// One for each dimension of a tensor that has axes.
  std::vector<Extent> extents(std::size_t slot) const {
    const auto* tensor = std::get_if<Tensor>(&at(slot));
    const std::vector<Axis>& axes = whole.parameter(slot).axes;
    std::vector<Extent> extents;
    for (std::int64_t dim = 0; tensor != nullptr && !axes.empty() && dim < tensor->rank(); ++dim) {
      const std::int64_t declared = std::ssize(axes) - tensor->rank() + dim;
      extents.push_back({declared < 0 ? Axis::Other : axes[declared], tensor->size(dim)});
    }
    if (extents.empty()) return extents;
    if (is_batched(whole, slot)) extents.front().axis = Axis::Samples;
    if (has_closing_offset(slot) && extents.back().size > 0) --extents.back().size;
    return extents;
  }

  std::optional<Extent> along(Axis axis) const {
    for (std::size_t slot = 0; slot < own.size(); ++slot) {
      for (const Extent extent : extents(slot)) {
        if (extent.axis == axis) return extent;
      }
    }
    return std::nullopt;
  }

  std::optional<Extent> pointed(std::size_t slot) const {
    if (whole.parameter(slot).bag_marks != BagMarks::None) return along(Axis::Positions);
    for (const Axis axis : whole.parameter(slot).points_into) {
      if (const auto extent = along(axis)) return extent;
    }
    return std::nullopt;
  }
};

/// The case's own scope, and then that of each step.
std::vector<Scope> scopes_of(const Case& test_case) {
  std::vector<Scope> scopes = {{test_case, test_case.arguments}};
  for (const SequenceStep& step : test_case.steps) scopes.push_back({test_case, step.arguments});
  return scopes;
}

std::vector<Argument>& arguments_in(Case& test_case, std::size_t scope) {
  return scope == 0 ? test_case.arguments : test_case.steps[scope - 1].arguments;
}

std::optional<std::size_t> slot_of_offsets(const Case& test_case) {
  for (std::size_t slot = 0; slot < test_case.arguments.size(); ++slot) {
    if (test_case.tensor(slot) != nullptr && test_case.parameter(slot).bag_marks != BagMarks::None)
      return slot;
  }
  return std::nullopt;
}

Tensor sliced(const Tensor& tensor, std::int64_t dim, Picks picks) {
  if (tensor.size(dim) == 0) {
    Shape shape = tensor.shape();
    shape[dim] = std::ssize(picks);
    return tensor.with_contents(shape, Fill{.high = 0});
  }
  for (std::int64_t& pick : picks) pick %= tensor.size(dim);
  return tensor.taken(dim, picks);
}

/// New bags are empty, and come last.
Tensor offsets_of_bags(const Scope& scope, std::size_t slot, const Tensor& offsets,
                       const Picks& bags) {
  const bool closed = scope.has_closing_offset(slot) && offsets.count() > 0;
  const std::int64_t old_bags = offsets.count() - (closed ? 1 : 0);
  const auto end = static_cast<double>(scope.along(Axis::Positions).value_or(Extent{}).size);
  std::vector<double> values;
  for (const std::int64_t bag : bags) {
    values.push_back(bag < old_bags ? offsets.values()[values.empty() ? 0 : bag] : end);
  }
  if (closed) values.push_back(offsets.values().back());
  const Shape shape = {std::ssize(values)};
  return offsets.with_contents(shape, std::move(values));
}

Tensor pointing_into(const Scope& scope, std::size_t slot, const Tensor& tensor, std::int64_t size,
                     const Picks& picks) {
  const auto picks_below = [&](double position) {
    const auto end = static_cast<double>(size);
    if (position >= end && position > 0) return position - end + static_cast<double>(picks.size());
    return static_cast<double>(std::ranges::lower_bound(picks, position) - picks.begin());
  };
  const BagMarks marks = scope.whole.parameter(slot).bag_marks;
  std::vector<double> values = tensor.values();
  for (std::size_t at = 0; double& value : values) {
    if (marks == BagMarks::None) {
      if (std::abs(value) <= INT32_MAX)
        value = static_cast<double>(renumbered(static_cast<std::int64_t>(value), size, picks));
    } else if (marks == BagMarks::Lengths) {
      const double start = scope.whole.tensor(*slot_of_offsets(scope.whole))->values().at(at++);
      value = picks_below(start + value) - picks_below(start);
    } else {
      const bool closes = &value == &values.back() && scope.has_closing_offset(slot);
      value = closes && size == 0 ? static_cast<double>(picks.size()) : picks_below(value);
    }
  }
  return tensor.with_values(std::move(values));
}

Argument taken_from(const Scope& scope, std::size_t slot, Extent extent, const Picks& picks) {
  const bool points_into_it = scope.pointed(slot) == extent;
  if (const auto* row = std::get_if<std::int64_t>(&scope.own[slot]); row && points_into_it) {
    // A single row number counts from the end if it is negative.
    return *row < 0 ? renumbered(*row + extent.size, extent.size, picks) - std::ssize(picks)
                    : renumbered(*row, extent.size, picks);
  }
  const auto* given = std::get_if<Tensor>(&scope.own[slot]);
  if (given == nullptr) return scope.own[slot];
  Tensor tensor = points_into_it ? pointing_into(scope, slot, *given, extent.size, picks) : *given;
  const BagMarks marks = scope.whole.parameter(slot).bag_marks;
  const bool is_offsets = (marks == BagMarks::Starts || marks == BagMarks::Bounds);
  for (std::int64_t dim = 0; const Extent own : scope.extents(slot)) {
    if (own == extent) {
      const std::int64_t slice = tensor.count() / std::max<std::int64_t>(extent.size, 1);
      if (std::ssize(picks) > extent.size && slice * std::ssize(picks) > 1 << 24)
        throw GrowsTooLarge();
      tensor = is_offsets && tensor.rank() == 1 ? offsets_of_bags(scope, slot, tensor, picks)
                                                : sliced(tensor, dim, picks);
    }
    ++dim;
  }
  return tensor;
}

}  // namespace

Picks run_of(std::int64_t first, std::int64_t end) {
  Picks picks(static_cast<std::size_t>(end - first));
  std::iota(picks.begin(), picks.end(), first);
  return picks;
}

std::vector<Extent> extents_of(const Case& test_case) {
  std::set<Extent> extents;
  for (const Scope& scope : scopes_of(test_case)) {
    for (std::size_t slot = 0; slot < scope.own.size(); ++slot) {
      for (const Extent extent : scope.extents(slot)) extents.insert(extent);
    }
  }
  return {extents.begin(), extents.end()};
}

std::optional<Extent> extent_along(const Case& test_case, Axis axis) {
  return Scope{test_case, test_case.arguments}.along(axis);
}

std::optional<Extent> pointed_extent(const Case& test_case, std::size_t slot) {
  if (test_case.parameter(slot).points_into.empty()) return std::nullopt;
  return Scope{test_case, test_case.arguments}.pointed(slot);
}

bool is_batched(const Case& test_case, std::size_t slot) {
  if (!is_batched(test_case.transform)) return false;
  return test_case.parameter(slot).is_batched(vmap_over_of(test_case));
}

Case taken(const Case& test_case, Extent extent, const Picks& picks) {
  Case result = test_case;
  for (std::size_t index = 0; const Scope& scope : scopes_of(test_case)) {
    for (std::size_t slot = 0; Argument& argument : arguments_in(result, index++)) {
      argument = taken_from(scope, slot++, extent, picks);
    }
  }
  return result;
}

std::int64_t renumbered(std::int64_t index, std::int64_t size, const Picks& picks) {
  if (index < 0) return index;
  if (index >= size) return index - size + std::ssize(picks);
  return std::min(std::ranges::lower_bound(picks, index), picks.end() - 1) - picks.begin();
}

Case with_flag(const Case& test_case, std::size_t slot, bool value) {
  Case result = test_case;
  const bool is_default = test_case.parameter(slot).default_value == Argument(value);
  result.arguments[slot] = is_default ? Argument() : value;
  for (std::size_t index = 0; const Scope& scope : scopes_of(test_case)) {
    std::vector<Argument>& arguments = arguments_in(result, index++);
    for (std::size_t other = 0; other < arguments.size(); ++other) {
      const auto* offsets = std::get_if<Tensor>(&arguments[other]);
      const bool closes = Scope{result, arguments}.has_closing_offset(other);
      if (offsets == nullptr || closes == scope.has_closing_offset(other)) continue;
      std::vector<double> values = offsets->values();
      values.push_back(static_cast<double>(scope.pointed(other).value_or(Extent{}).size));
      if (!closes) values.resize(std::max<std::size_t>(values.size(), 2) - 2);
      const Shape shape = {std::ssize(values)};
      arguments[other] = offsets->with_contents(shape, std::move(values));
    }
  }
  return result;
}

void fit_groups(Case& test_case) {
  for (std::size_t slot = 0; slot < test_case.arguments.size(); ++slot) {
    const Tensor* tensor = test_case.tensor(slot);
    const std::string_view by = test_case.parameter(slot).grouped_by;
    if (tensor == nullptr || tensor->rank() == 0 || by.empty() || !test_case.gives(by)) continue;
    const auto size = std::get<std::int64_t>(test_case.arguments[test_case.signature->slot_of(by)]);
    const std::int64_t groups = (extent_along(test_case, Axis::Columns)->size + size - 1) / size;
    if (tensor->shape().back() != groups)
      test_case.arguments[slot] = sliced(*tensor, tensor->rank() - 1, run_of(0, groups));
  }
}

std::optional<Bounds> bag_bounds(const Case& test_case) {
  const auto slot = slot_of_offsets(test_case);
  const auto positions = extent_along(test_case, Axis::Positions);
  if (!slot || !positions) return std::nullopt;
  const Tensor& offsets = *test_case.tensor(*slot);
  if (offsets.rank() != 1 || is_floating(offsets.dtype())) return std::nullopt;
  Bounds bounds(offsets.values().begin(), offsets.values().end());
  if (!Scope{test_case, test_case.arguments}.has_closing_offset(*slot))
    bounds.push_back(positions->size);
  const bool divides = !bounds.empty() && bounds.front() >= 0 && bounds.back() == positions->size &&
                       std::ranges::is_sorted(bounds);
  return divides ? std::optional(std::move(bounds)) : std::nullopt;
}

void set_bag_bounds(Case& test_case, const Bounds& bounds) {
  auto& offsets = std::get<Tensor>(test_case.arguments[*slot_of_offsets(test_case)]);
  offsets = offsets.with_values({bounds.begin(), bounds.begin() + offsets.count()});
}

}  // namespace bagcheck
