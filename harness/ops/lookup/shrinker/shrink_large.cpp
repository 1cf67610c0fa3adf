#include "ops/lookup/edits.hpp"
#include "ops/lookup/shrinker/shrinker.hpp"
#include "support/limits.hpp"

namespace bagcheck::lookup {
namespace {

/// A cut of a large table is tried only if it leaves no more than this, and so is quick.
constexpr std::int64_t kElementsAfterCut = limits::kLargeCase / 4;
/// Past this, a runner takes seconds to fill the skipped rows for each candidate.
constexpr std::int64_t kHugeElements = std::int64_t{1} << 30;
constexpr std::int64_t kManyTerms = std::int64_t{1} << 18;

/// The backend gets a table of the same shape, with the used rows at its end. The harness holds
/// only those.
Lookup with_unused_rows_skipped(const Lookup& lookup) {
  Lookup used = without_unused_rows(lookup);
  used.weight = used.weight.with_layout(Layout::Contiguous)
                    .with_skipped_rows(lookup.weight.full_shape()[0] - used.rows());
  return used;
}

/// Of a lookup with indices.
Lookup with_first_index_only(Lookup lookup) {
  if (lookup.offsets) {
    lookup = with_positions(lookup, {0});
    const Bounds bounds = *bounds_of(lookup);
    const auto end = std::ranges::find(bounds, 1);
    return end == bounds.end() ? lookup : with_bags(lookup, {end - bounds.begin() - 1});
  }
  for (std::int64_t dim = 0; dim < lookup.input.rank(); ++dim) {
    lookup = with_slices(std::move(lookup), dim, {0});
  }
  return lookup;
}

/// The last row is the one that an address past a limit is sure to miss.
Lookup with_last_row_only(Lookup lookup) {
  const auto last = static_cast<double>(lookup.rows() - 1);
  lookup.input = lookup.input.with_layout(Layout::Contiguous)
                     .with_contents(lookup.input.shape(), Fill{.low = last, .high = last});
  return with_unused_rows_skipped(lookup);
}

template <typename Keep>
void add_halves(std::int64_t size, Keep keep, Edits& edits) {
  if (size < 2) return;
  edits.emplace_back([=](const Lookup& lookup) { return keep(lookup, run_of(0, size / 2)); });
  edits.emplace_back([=](const Lookup& lookup) { return keep(lookup, run_of(size / 2, size)); });
}

void add_halves_of_input(const Lookup& model, Edits& edits) {
  if (model.offsets) {
    add_halves(std::ssize(*bounds_of(model)) - 1, with_bags, edits);
    add_halves(model.input.count(), with_positions, edits);
    return;
  }
  for (std::int64_t dim = 0; dim < model.input.rank(); ++dim) {
    add_halves(
        model.input.size(dim),
        [=](const Lookup& lookup, const Picks& picks) { return with_slices(lookup, dim, picks); },
        edits);
  }
}

template <typename Keep>
void add_deep_cuts(std::int64_t size, std::int64_t other_size, Keep keep, Edits& edits) {
  for (std::int64_t kept = 1; kept < size && (kept == 1 || kept * other_size <= kElementsAfterCut);
       kept *= 4) {
    edits.emplace_back([=](const Lookup& lookup) { return keep(lookup, run_of(0, kept)); });
    edits.emplace_back(
        [=](const Lookup& lookup) { return keep(lookup, run_of(size - kept, size)); });
  }
}

}  // namespace

bool has_large_table(const Lookup& lookup) { return lookup.weight.count() > limits::kLargeCase; }

void add_large_table_edits(const Lookup& lookup, bool may_skip_rows, Edits& edits) {
  edits.emplace_back(without_unused_rows);
  if (may_skip_rows) edits.emplace_back(with_unused_rows_skipped);
  add_deep_cuts(lookup.columns(), lookup.rows(), with_columns, edits);
  add_deep_cuts(lookup.rows(), lookup.columns(), with_rows, edits);
  add_halves_of_input(lookup, edits);
}

void add_first_edits_of_slow_lookup(const Lookup& lookup, Edits& edits) {
  const bool skips_rows = lookup.weight.skipped_rows() > 0;
  if (!skips_rows && lookup.input.count() * lookup.columns() < kManyTerms) return;
  edits.push_back(
      changing([](Lookup& edited) { edited.weight = edited.weight.with_skipped_rows(0); }));
  edits.push_back(
      changing([](Lookup& edited) { edited.weight = edited.weight.with_spread_rows(false); }));
  if (skips_rows && lookup.input.count() > 1) {
    edits.emplace_back([](const Lookup& edited) {
      return with_unused_rows_skipped(with_first_index_only(edited));
    });
    edits.emplace_back(with_last_row_only);
  }
  edits.emplace_back([](const Lookup& edited) { return with_grads(edited, false, false); });
  if (lookup.columns() > 1) {
    edits.emplace_back([](const Lookup& edited) { return with_columns(edited, {0}); });
  }
  edits.emplace_back(skips_rows ? with_unused_rows_skipped : without_unused_rows);
  add_halves_of_input(lookup, edits);
}

void add_skipped_row_edits(const Lookup& lookup, Edits& edits) {
  const Shape shape = lookup.weight.full_shape();
  if (lookup.weight.skipped_rows() == 0 || lookup.columns() == 0 ||
      element_count(shape) > kHugeElements)
    return;
  for (const std::int64_t rows : ladder_below(shape[0])) {
    if (rows < lookup.rows()) continue;
    edits.push_back(changing([=](Lookup& edited) {
      edited.weight = edited.weight.with_skipped_rows(rows - edited.rows());
    }));
  }
}

}  // namespace bagcheck::lookup
