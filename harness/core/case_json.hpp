#pragma once

#include <span>

#include "core/case.hpp"
#include "support/json_node.hpp"

namespace bagcheck {

/// Checks each argument against its parameter, but not the arguments against each other.
Case read_case_arguments(const JsonNode& node, std::span<const Signature* const> signatures);

Json case_to_json(const Case& test_case);

}  // namespace bagcheck
