#pragma once

#include <span>

#include "ops/case_features.hpp"
#include "ops/operator_spec.hpp"
#include "query/condition.hpp"
#include "support/json_node.hpp"

namespace bagcheck {

// Declares each operator's `spec()`.
#define BAGCHECK_OPERATOR(name) \
  namespace name {              \
  const OperatorSpec& spec();   \
  }
#include "ops/operators.inc"
#undef BAGCHECK_OPERATOR

/// In the order of ops/operators.inc, which is that of the values of the feature `op`.
std::span<const OperatorSpec* const> operators();

/// Those that a run generates cases of: the default ones, or the others if `only` allows no default
/// one.
std::vector<const OperatorSpec*> operators_to_run(const Condition& only = {});

const OperatorSpec& operator_of(const Case& test_case);

bool is_required_operator(std::string_view name);

/// Whether its arguments fit each other.
bool is_well_formed(const Case& test_case);

/// Throws InputError for a malformed case. One that PyTorch must refuse is well formed.
Case read_case(const JsonNode& node);
/// The same for a case in a report or an expectation, which may have come here without its tensor
/// files. `tensor_file_error` then says so.
Case read_stored_case(const JsonNode& node);

/// Why a backend may refuse a deterministic case.
inline constexpr std::string_view kNoDeterministicAlgorithm =
    "it may have no deterministic algorithm";

OracleResult oracle_result_of(const Case& test_case, Accumulator accumulator);

}  // namespace bagcheck
