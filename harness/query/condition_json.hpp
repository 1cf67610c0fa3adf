#pragma once

#include <string_view>

#include "query/condition.hpp"
#include "support/json_node.hpp"

namespace bagcheck {

/// Reads `{"mode": ["sum", "mean"], "rows": {"above": 8}}`, or the same as a filter string.
Condition read_condition(const JsonNode& node);
Json condition_to_json(const Condition& condition);

/// Reads `mode=sum|mean,rows>8`, or the same as JSON. Errors start with `source`.
Condition parse_filter(std::string_view text, std::string_view source);

const FeatureSpec& read_feature_name(std::string_view name, const JsonNode& place);
Features read_features(const JsonNode& node);
Json features_to_json(const Features& features);

}  // namespace bagcheck
