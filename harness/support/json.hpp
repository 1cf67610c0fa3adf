#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace bagcheck {

using Json = nlohmann::ordered_json;

/// The version that every file written by this release carries as "schema".
inline constexpr int kSchemaVersion = 1;

/// Parses JSON leniently: with a byte-order mark, comments, trailing commas, or NaN and
/// Infinity as Python writes them. A repeated key is an error. Errors start with `source`.
Json parse_json(std::string_view text, std::string_view source);

/// `text` must be something that `parse_json` accepts.
bool has_comments(std::string_view text);

Json read_json(const std::filesystem::path& path, std::size_t limit);

/// Indented, with short values and rows of numbers on one line, so that diffs read well.
/// The values under `flat_keys` take one line each, however long.
std::string pretty_json(const Json& json, std::span<const std::string_view> flat_keys = {});

std::string compact_json(const Json& json);

}  // namespace bagcheck
