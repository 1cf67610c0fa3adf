#include <algorithm>
#include <set>

#include "ops/lookup/edits.hpp"
#include "ops/lookup/shrinker/shrinker.hpp"

namespace bagcheck::lookup {
namespace {

using Keep = std::function<Lookup(const Lookup&, const Picks&)>;

void add_cuts(std::int64_t size, const Keep& keep, Edits& edits) {
  const auto add_without = [&](std::int64_t first, std::int64_t end) {
    edits.emplace_back([=](const Lookup& lookup) {
      Picks picks = run_of(0, size);
      picks.erase(picks.begin() + first, picks.begin() + end);
      return keep(lookup, picks);
    });
  };
  for (const std::int64_t smaller : ladder_below(size)) {
    add_without(smaller, size);
    // Keeping the far end too, where a fault of the tail shows.
    add_without(0, size - smaller);
  }
  const std::int64_t pieces = std::min<std::int64_t>(size, 12);
  for (std::int64_t piece = 1; piece + 1 < pieces; ++piece) {
    add_without(piece * size / pieces, (piece + 1) * size / pieces);
  }
}

/// Of a lookup with 1-D input: only the first use of each row stays.
Lookup without_repeats(const Lookup& lookup) {
  std::set<double> used;
  Picks firsts;
  for (std::int64_t position = 0; position < lookup.input.count(); ++position) {
    if (used.insert(lookup.input.values()[position]).second) firsts.push_back(position);
  }
  return lookup.offsets ? with_positions(lookup, firsts) : with_slices(lookup, 0, firsts);
}

/// The bags from `first` up to `end` become one.
Lookup with_merged_bags(const Lookup& lookup, std::int64_t first, std::int64_t end) {
  const Bounds bounds = *bounds_of(lookup);
  Bagging bagging;
  for (std::int64_t bag = 0; bag + 1 < std::ssize(bounds);) {
    const std::int64_t next = bag == first ? end : bag + 1;
    bagging.add(bag, bounds[bag], bounds[next]);
    bag = next;
  }
  return rebagged(lookup, bagging);
}

/// Each run of empty bags becomes one bag, and so does each run of the others. Every empty bag that
/// is left starts where one did before.
Lookup with_merged_runs(const Lookup& lookup) {
  const Bounds bounds = *bounds_of(lookup);
  const auto is_empty = [&](std::int64_t bag) { return bounds[bag] == bounds[bag + 1]; };
  Bagging bagging;
  for (std::int64_t bag = 0, next = 0; bag + 1 < std::ssize(bounds); bag = next) {
    while (next + 1 < std::ssize(bounds) && is_empty(next) == is_empty(bag)) ++next;
    bagging.add(bag, bounds[bag], bounds[next]);
  }
  return rebagged(lookup, bagging);
}

/// Each bag shorter than `spared` keeps only its first index.
Lookup with_shortened_bags(const Lookup& lookup, std::int64_t spared) {
  const Bounds bounds = *bounds_of(lookup);
  Bagging bagging;
  for (std::int64_t bag = 0; bag + 1 < std::ssize(bounds); ++bag) {
    const std::int64_t length = bounds[bag + 1] - bounds[bag];
    bagging.add(bag, bounds[bag],
                bounds[bag] + (length < spared ? std::min<std::int64_t>(length, 1) : length));
  }
  return rebagged(lookup, bagging);
}

void add_bag_edits(const Lookup& model, Edits& edits) {
  const Bounds bounds = *bounds_of(model);
  const std::int64_t bags = std::ssize(bounds) - 1;
  std::int64_t longest = 0;
  for (std::int64_t bag = 0; bag < bags; ++bag) {
    longest = std::max(longest, bounds[bag + 1] - bounds[bag]);
  }
  const auto add_merge = [&](std::int64_t first, std::int64_t end) {
    edits.emplace_back([=](const Lookup& lookup) { return with_merged_bags(lookup, first, end); });
  };
  if (bags > 1) add_merge(0, bags);
  if (bags > 3) edits.emplace_back(with_merged_runs);
  for (const std::int64_t spared : {longest + 1, longest}) {
    edits.emplace_back([=](const Lookup& lookup) { return with_shortened_bags(lookup, spared); });
  }
  add_cuts(bags, with_bags, edits);
  for (std::int64_t bag = 0; bag + 1 < std::min<std::int64_t>(bags, 8); ++bag) {
    add_merge(bag, bag + 2);
  }
  add_cuts(model.input.count(), with_positions, edits);
}

}  // namespace

std::vector<std::int64_t> ladder_below(std::int64_t size) {
  std::vector<std::int64_t> sizes = {1};
  for (std::int64_t power = 2; power < size; power *= 2) {
    sizes.insert(sizes.end(), {power, power + 1});
  }
  for (std::int64_t power = 10; power < size; power *= 10) sizes.push_back(power + 1);
  std::ranges::sort(sizes);
  for (std::int64_t step = size / 2; step > 0; step /= 2) sizes.push_back(size - step);
  std::erase_if(sizes, [&](std::int64_t smaller) { return smaller >= size; });
  return sizes;
}

Lookup without_unused_rows(const Lookup& lookup) {
  Picks rows(lookup.input.values().begin(), lookup.input.values().end());
  if (lookup.padding_idx) rows.push_back(*lookup.padding_row());
  std::erase_if(rows, [&](std::int64_t row) { return row < 0 || row >= lookup.rows(); });
  std::ranges::sort(rows);
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  return rows.empty() ? lookup : with_rows(lookup, rows);
}

void add_size_edits(const Lookup& lookup, Edits& edits) {
  edits.emplace_back(without_unused_rows);
  if (lookup.input.rank() == 1) edits.emplace_back(without_repeats);
  add_cuts(lookup.columns(), with_columns, edits);
  if (lookup.offsets) add_bag_edits(lookup, edits);
  for (std::int64_t dim = 0; !lookup.offsets && dim < lookup.input.rank(); ++dim) {
    add_cuts(
        lookup.input.size(dim),
        [=](const Lookup& edited, const Picks& picks) { return with_slices(edited, dim, picks); },
        edits);
  }
  add_cuts(lookup.rows(), with_rows, edits);
}

void add_table_cuts(const Lookup& lookup, Edits& edits) {
  add_cuts(lookup.columns(), with_columns, edits);
  add_cuts(lookup.rows(), with_rows, edits);
}

}  // namespace bagcheck::lookup
