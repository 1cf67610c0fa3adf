#pragma once

#include <optional>

#include "ops/lookup/lookup.hpp"
#include "ops/oracle_result.hpp"

// The rules on arguments that both operators have. Each returns null if it has no objection.
namespace bagcheck::lookup {

inline Validity refusal(Rule rule, std::string_view reason) {
  return {Requirement::Refuse, rule, reason};
}

/// On ranks, dtypes and padding_idx.
std::optional<Validity> check_table_and_input(const Lookup& lookup);

std::optional<Validity> check_index_range(const Lookup& lookup);

/// The validity of a lookup that breaks no rule.
Validity validity_within_rules(const Lookup& lookup);

}  // namespace bagcheck::lookup
