#include <algorithm>
#include <set>

#include "ops/cost.hpp"
#include "ops/registry.hpp"
#include "shrink/edits.hpp"
#include "shrink/resize.hpp"

namespace bagcheck {
namespace {

void drop_unused_slices(Case& test_case, Extent extent) {
  std::set<std::int64_t> used;
  for (std::size_t slot = 0; slot < test_case.arguments.size(); ++slot) {
    const auto* row = std::get_if<std::int64_t>(&test_case.arguments[slot]);
    if (row != nullptr && pointed_extent(test_case, slot) == extent)
      used.insert(*row < 0 ? *row + extent.size : *row);
  }
  for_each_tensor(test_case, [&](const Tensor& tensor, std::size_t slot) {
    if (!is_floating(tensor.dtype()) && pointed_extent(test_case, slot) == extent)
      used.insert(tensor.values().begin(), tensor.values().end());
  });
  const Picks picks(used.lower_bound(0), used.lower_bound(extent.size));
  if (!picks.empty()) test_case = taken(test_case, extent, picks);
}

/// Changes how many rows the backend sees, and leaves those that the harness holds.
Edit with_full_rows(std::size_t slot, std::int64_t rows) {
  return [=](Case& each) {
    auto& table = std::get<Tensor>(each.arguments[slot]);
    table = table.with_layout(Layout::Contiguous).with_skipped_rows(rows - table.size(0));
  };
}

void add_skipped_row_edits(const Case& model, Edits& edits) {
  const std::size_t slot = model.signature->slot_of(model.signature->skips_rows_of);
  const Tensor* table = model.tensor(model.signature->skips_rows_of);
  if (table == nullptr || table->rank() != 2) return;
  const std::int64_t rows = table->full_shape()[0];
  if (table->skipped_rows() == 0 && !cost_of(model).is_slow()) return;
  // The backend gets a table of the same shape, and the harness holds only the rows in use.
  edits.emplace_back([=, held = table->size(0)](Case& each) {
    drop_unused_slices(each, {Axis::Rows, held});
    with_full_rows(slot, rows)(each);
  });
  edits.push_back(with_full_rows(slot, table->size(0)));
  edits.emplace_back(
      [=](Case& each) { each.arguments[slot] = each.tensor(slot)->with_spread_rows(false); });
  for (const std::int64_t fewer : sizes_below(rows)) {
    if (fewer > table->size(0)) edits.push_back(with_full_rows(slot, fewer));
  }
}

void drop_repeated_indices(Case& test_case, std::size_t slot) {
  const Tensor& indices = *test_case.tensor(slot);
  std::set<double> used;
  Picks firsts = run_of(0, indices.count());
  std::erase_if(firsts, [&](std::int64_t at) { return !used.insert(indices.values()[at]).second; });
  test_case = cut_to(test_case, {Axis::Positions, indices.count()}, firsts);
}

/// Each bag keeps only its first position, but for the longest if that is `spared`.
void shorten_bags(Case& test_case, bool spared) {
  const Bounds bounds = *bag_bounds(test_case);
  const auto length = [&](std::int64_t bag) { return bounds[bag + 1] - bounds[bag]; };
  const Picks bags = run_of(0, std::ssize(bounds) - 1);
  const auto longest = std::ranges::max_element(bags, {}, length);
  Picks positions;
  for (const std::int64_t bag : bags) {
    const auto kept =
        spared && bag == *longest ? length(bag) : std::min<std::int64_t>(length(bag), 1);
    for (std::int64_t at = 0; at < kept; ++at) positions.push_back(bounds[bag] + at);
  }
  test_case = taken(test_case, {Axis::Positions, bounds.back()}, positions);
}

void add_cuts(Extent extent, const std::vector<Extent>& all, bool has_bags, Edits& edits) {
  const bool of_bags = has_bags && (extent.axis == Axis::Bags || extent.axis == Axis::Positions);
  for (const Cut cut : cuts_of(extent.size)) {
    edits.emplace_back([=](Case& each) { each = cut_to(each, extent, cut.kept()); });
    // These merge bags, or empty them.
    if (of_bags) edits.emplace_back([=](Case& each) { each = taken(each, extent, cut.kept()); });
    // A kernel that mixes up two sizes may fail only while they are equal.
    for (const Extent twin : all) {
      if (twin.size != extent.size || twin.axis <= extent.axis) continue;
      edits.emplace_back(
          [=](Case& each) { each = cut_to(cut_to(each, extent, cut.kept()), twin, cut.kept()); });
    }
  }
}

}  // namespace

Edits size_edits(const Case& test_case) {
  Edits edits;
  const bool has_bags = bag_bounds(test_case).has_value();
  for (std::size_t slot = 0; slot < test_case.arguments.size(); ++slot) {
    const std::optional<Extent> pointed = pointed_extent(test_case, slot);
    if (!pointed || test_case.tensor(slot) == nullptr) continue;
    edits.emplace_back([=](Case& each) { drop_unused_slices(each, *pointed); });
    if (test_case.tensor(slot)->rank() == 1 && test_case.parameter(slot).has_axis(Axis::Positions))
      edits.emplace_back([=](Case& each) { drop_repeated_indices(each, slot); });
  }
  const std::vector<Extent> extents = extents_of(test_case);
  for (const Extent extent : extents) {
    if (extent.size > 1) edits.emplace_back([=](Case& each) { each = cut_to(each, extent, {0}); });
  }
  add_skipped_row_edits(test_case, edits);
  if (const auto& own = operator_of(test_case).own_cuts)
    std::ranges::move(own(test_case), std::back_inserter(edits));
  for (const bool spared : {false, true}) {
    if (has_bags) edits.emplace_back([=](Case& each) { shorten_bags(each, spared); });
  }
  for (const Extent extent : extents) add_cuts(extent, extents, has_bags, edits);
  return edits;
}

}  // namespace bagcheck
