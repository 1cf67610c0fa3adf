#pragma once

#include <bagcheck/gen_case.hpp>

#include "core/case.hpp"

namespace bagcheck {

/// A valid lookup in the installed header's types.
gen::Case export_case(const Case& test_case);

}  // namespace bagcheck
