#pragma once

#include "core/case_json.hpp"
#include "core/failure.hpp"
#include "core/values_json.hpp"
#include "ops/registry.hpp"
#include "query/condition_json.hpp"
#include "support/json_fields.hpp"

// The types with a notation of their own that profiles, reports and golden files share.
namespace bagcheck {

template <>
inline constexpr auto kJsonNotation<Case> = std::make_pair(read_stored_case, case_to_json);
template <>
inline constexpr auto kJsonNotation<CaseKeys> = std::make_pair(read_keys, keys_text);
template <>
inline constexpr auto kJsonNotation<Condition> = std::make_pair(read_condition, condition_to_json);
template <>
inline constexpr auto kJsonNotation<Failure> = std::make_pair(
    [](const JsonNode& node) { return read_failure(node.items()); }, failure_to_json);
template <>
inline constexpr auto kJsonNotation<Failures> = std::make_pair(read_failures, failures_to_json);
template <>
inline constexpr auto kJsonNotation<Features> = std::make_pair(read_features, features_to_json);
template <>
inline constexpr auto kJsonNotation<Shape> = std::make_pair(read_shape, shape_to_json);

}  // namespace bagcheck
