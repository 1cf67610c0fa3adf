#pragma once

#include <span>
#include <string>

#include "query/condition.hpp"

// Says in a few words which cases differ.
namespace bagcheck::golden {

/// Up to three terms of `common` that rule out the most cases in `agreeing`.
Condition distinguishing_terms(const Condition& common, std::span<const Features> agreeing);

/// "a, b, c and 7 more"
std::string first_few(std::span<const std::string> ids);

}  // namespace bagcheck::golden
