#pragma once

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <ostream>

#include "tests/helpers/samples.hpp"

namespace bagcheck {

/// How RapidCheck prints a counterexample.
inline void showValue(const Case& test_case, std::ostream& out) { out << test::text_of(test_case); }

}  // namespace bagcheck

namespace bagcheck::test {

/// Seeds of the whole range, whatever RapidCheck's size. A smaller seed is no simpler.
inline rc::Gen<std::uint64_t> any_seed() {
  return rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>()));
}

inline rc::Gen<Case> any_case() { return rc::gen::map(any_seed(), explored_case); }

inline rc::Gen<Case> any_valid_case() {
  return rc::gen::suchThat(any_case(), [](const Case& test_case) {
    return oracle_for(test_case).validity.requirement == Requirement::Compute;
  });
}

inline ::testing::AssertionResult mentions(const std::string& text, std::string_view part) {
  if (text.find(part) != std::string::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << '"' << text << "\" lacks \"" << part << '"';
}

/// A row of a table of tests.
struct Example {
  const char* given;
  const char* expected;
};

}  // namespace bagcheck::test
