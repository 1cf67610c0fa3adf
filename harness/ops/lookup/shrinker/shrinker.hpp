#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ops/lookup/lookup.hpp"

// Candidates for a simpler lookup, boldest first. They are made on demand, as most are never
// needed, and the caller drops those that are no simpler or change the lookup's validity.
namespace bagcheck::lookup {

using Edit = std::function<std::optional<Lookup>(const Lookup&)>;
using Edits = std::vector<Edit>;

void add_option_edits(const Lookup& lookup, Rule broken_rule, Edits& edits);
/// The lookup must have bounds.
void add_size_edits(const Lookup& lookup, Edits& edits);
/// Those of the size edits that fit any lookup with bounds and a table of this shape.
void add_table_cuts(const Lookup& lookup, Edits& edits);
void add_value_edits(const Lookup& lookup, Edits& edits);

/// Whether the harness holds so much of its table that only a few candidates can be tried.
bool has_large_table(const Lookup& lookup);
/// The lookup must have bounds. `may_skip_rows` is false if the case cannot have skipped rows.
void add_large_table_edits(const Lookup& lookup, bool may_skip_rows, Edits& edits);
/// Of a lookup with skipped rows or many terms, each attempt on which is slow.
void add_first_edits_of_slow_lookup(const Lookup& lookup, Edits& edits);
void add_skipped_row_edits(const Lookup& lookup, Edits& edits);

/// Smaller sizes to try. Thresholds come first and ascend, which finds the lowest one even where
/// the sizes above it do not all fail; the rest bisects.
std::vector<std::int64_t> ladder_below(std::int64_t size);
Lookup without_unused_rows(const Lookup& lookup);

/// An edit that changes a copy in place.
template <typename Change>
Edit changing(Change change) {
  return [=](Lookup lookup) {
    change(lookup);
    return lookup;
  };
}

}  // namespace bagcheck::lookup
