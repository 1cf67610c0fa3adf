#pragma once

#include <optional>

#include "ops/lookup/lookup.hpp"
#include "ops/truth.hpp"

// The rules on arguments that both operators have. Each returns null if it has no objection.
namespace bagcheck::lookup {

inline Standing refusal(Rule rule, std::string_view reason) { return {Duty::Refuse, rule, reason}; }

/// On ranks, dtypes and padding_idx.
std::optional<Standing> check_table_and_input(const Lookup& lookup);

std::optional<Standing> check_index_range(const Lookup& lookup);

/// The standing of a lookup that breaks no rule.
Standing standing_of_valid(const Lookup& lookup);

}  // namespace bagcheck::lookup
