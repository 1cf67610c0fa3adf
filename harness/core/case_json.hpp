#pragma once

#include <functional>
#include <span>

#include "core/case.hpp"
#include "support/json_node.hpp"

namespace bagcheck {

/// Reads a whole case. The files that embed cases take one of these, as only ops/ knows operators.
using CaseReader = std::function<Case(const JsonNode&)>;

/// Checks each argument against its parameter, but not the arguments against each other.
Case read_case_arguments(const JsonNode& node, std::span<const Signature* const> signatures);

Json case_to_json(const Case& test_case);

}  // namespace bagcheck
