#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "core/case.hpp"
#include "support/json_node.hpp"

namespace bagcheck {

/// 48 bits that stand for a case's content, whatever its name and however its file spells it.
enum class CaseKey : std::uint64_t {};

using CaseKeys = std::set<CaseKey>;

/// Reports and expectations store keys, so the function never changes.
CaseKey key_of(const Case& test_case);

/// 12 hexadecimal digits.
std::string key_text(CaseKey key);
CaseKey read_key(const JsonNode& node);

/// The keys in one string, with spaces between them.
std::string keys_text(const CaseKeys& keys);
CaseKeys read_keys(const JsonNode& node);

}  // namespace bagcheck
