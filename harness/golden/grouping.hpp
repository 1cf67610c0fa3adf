#pragma once

#include <span>
#include <string>

#include "query/condition.hpp"

// Says in a few words which cases differ.
namespace bagcheck::golden {

/// Of the terms that all differing cases meet, the few that best tell them from those that agree.
Condition telling_terms(const Condition& common, std::span<const Features> agreeing);

/// "a, b, c and 7 more"
std::string some_of(std::span<const std::string> ids);

}  // namespace bagcheck::golden
