#pragma once

#include <string>

#include "core/case.hpp"
#include "ops/oracle_result.hpp"
#include "query/condition.hpp"

// The support tiers of docs/adding-a-backend.md.
namespace bagcheck {

/// What a backend has or lacks as a whole: one operator, call, transform and kind of table.
struct Capability {
  Capability(const Case& test_case, const Features& features);

  /// Without the terms that go without saying.
  Condition shown() const;
  /// "op=embedding,transform=vmap"
  std::string name() const;

  Condition cases;
};

/// Whether a backend may lack the case's capability.
bool is_optional(const Case& test_case, const Features& features, const Validity& validity);

}  // namespace bagcheck
