#pragma once

#include <optional>
#include <span>
#include <string_view>

// The files that are built into the harness, so that it runs wherever it is copied: the profiles,
// the expectations, the named cases and the Python runner.
namespace bagcheck {

struct Resource {
  /// Relative to the root of the source tree.
  std::string_view path;
  std::string_view content;
};

/// Ordered by path. The build generates this function.
std::span<const Resource> resources();

inline std::optional<std::string_view> resource(std::string_view path) {
  for (const Resource& each : resources()) {
    if (each.path == path) return each.content;
  }
  return std::nullopt;
}

}  // namespace bagcheck
