#pragma once

#include "ops/lookup/calls/samples.hpp"
#include "ops/operator_spec.hpp"

// The rules, features and oracle of plain lookups, carried over to any call and transform.
namespace bagcheck::lookup {

using ValidityOf = Validity (*)(const Lookup&);

/// Why the case's arguments do not fit each other, its call or its transform; "" if they do.
/// The functions below take only cases that fit.
std::string misfit_of(const Case& test_case, ValidityOf validity_of);

Validity validity_of_call(const Case& test_case, ValidityOf validity_of);
void describe_call(const Case& test_case, Features& features);
std::vector<OracleTensor> call_results(const Case& test_case, Accumulator accumulator);

/// A change to each plain lookup that a case stands for; null if it does not apply.
using LookupEdit = std::function<std::optional<Lookup>(Lookup)>;

std::vector<LookupEdit> lookup_edits(const Validity& validity);

/// Those, and changes of the transform.
Edits call_edits(const Case& test_case, ValidityOf validity_of);

}  // namespace bagcheck::lookup
