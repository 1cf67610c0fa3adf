#include "ops/embedding/rules.hpp"

namespace bagcheck::embedding {

using namespace lookup;

Validity validity(const Lookup& lookup) {
  if (const auto objection = check_table_and_input(lookup)) return *objection;
  if (const auto objection = check_index_range(lookup)) return *objection;
  return validity_within_rules(lookup);
}

}  // namespace bagcheck::embedding
