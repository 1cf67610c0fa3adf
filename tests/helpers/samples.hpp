#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/case.hpp"
#include "core/outcome.hpp"
#include "ops/lookup/feature_specs.hpp"
#include "ops/oracle_result.hpp"
#include "profile/expectation.hpp"
#include "profile/profile.hpp"
#include "query/condition.hpp"
#include "results/report.hpp"

// Short ways for tests to make and show the harness's values.
namespace bagcheck::test {

using lookup::Mode;
using lookup::OpName;
using lookup::Rule;

/// These read their text as the file "file.json".
Case case_from(std::string_view text);
Profile profile_from(std::string_view text);
std::vector<Expectation> expectations_from(std::string_view text);
Report report_from(std::string_view text);

/// The sums of the bags {0} and {2, 1} over the table [[1, 2], [3, 4], [5, 6]], but for the JSON
/// members in `changes`.
Case bag_case(std::string_view changes = "");
/// The rows 0, 2 and 2 of that table.
Case embedding_case(std::string_view changes = "");

Condition when(std::string_view filter);
/// Without the cases that only some entries and devices get.
Selection for_plain_backend(Selection selection);

std::string text_of(const Case& test_case);
std::string text_of(const Report& report);

Features features_for(const Case& test_case);
OracleResult oracle_for(const Case& test_case, Accumulator accumulator = Accumulator::Own);

/// A small case of either operator, as free exploration makes them: mostly valid.
Case explored_case(std::uint64_t seed);

/// All that the shrinker and the search for a trigger can make of the case in one edit.
std::vector<Case> relatives_of(const Case& test_case);

/// What a right backend sends back: the oracle's values, rounded.
Outcome right_outcome(const Case& test_case);

/// The message of the InputError that `read` throws, or "accepted".
std::string complaint_of(const std::function<void()>& read);

}  // namespace bagcheck::test
