#pragma once

#include <string>

#include "query/condition.hpp"

namespace bagcheck {

/// As `--only` takes it: "mode=sum|mean,sparse,rows>8", or "always".
std::string filter_text(const Condition& condition);

/// For people: "when mode is sum or mean, sparse is on and rows > 8", or "always".
std::string condition_words(const Condition& condition);

}  // namespace bagcheck
