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
void add_value_edits(const Lookup& lookup, Edits& edits);

/// An edit that changes a copy in place.
template <typename Change>
Edit changing(Change change) {
  return [=](Lookup lookup) {
    change(lookup);
    return lookup;
  };
}

}  // namespace bagcheck::lookup
