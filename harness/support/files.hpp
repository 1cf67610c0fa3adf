#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace bagcheck {

/// Throws InputError if the file is unreadable or longer than `limit` bytes.
std::string read_file(const std::filesystem::path& path, std::size_t limit);

/// Replaces the file atomically: after a RunError the old one is whole. A path such as
/// /dev/stdout is written through its descriptor, so that `>> log` appends to the log.
void write_file(const std::filesystem::path& path, std::string_view content);

/// Throws the RunError that `write_file` would, before any work is spent on the content.
void require_writable(const std::filesystem::path& path);

}  // namespace bagcheck
