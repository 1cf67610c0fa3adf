#pragma once

#include <optional>

#include "ops/lookup/lookup.hpp"

namespace bagcheck::lookup {

/// How two lookups of the same shapes differ. A cache that leaves this out of its key confuses the
/// two.
enum class Difference { Contents, Table, Indices, Offsets, Factors, Padding, Mode, Flags, Nothing };
inline constexpr int kDifferences = static_cast<int>(Difference::Nothing) + 1;

/// A valid lookup with the shapes and dtypes of this valid one; null if it cannot differ so.
std::optional<Lookup> lookalike_of(const Lookup& lookup, Difference difference);

}  // namespace bagcheck::lookup
