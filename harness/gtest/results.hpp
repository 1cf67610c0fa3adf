#pragma once

#include "backend/session.hpp"
#include "gtest/adapter/checks.hpp"

// The three kinds of test, each on a session with one backend.
namespace bagcheck::gtest {

Result check_named_case(Session& session, const Case& test_case);

/// The size and, unless the selection has one, the number of cases are the profile's.
Result check_slice(Session& session, const Selection& selection);

/// Fails if one of the user's own expectations is stale.
Result check_expectations(Session& session);

}  // namespace bagcheck::gtest
