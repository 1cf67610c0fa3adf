// Compiled as part of the test binary that uses it, so that it fits that binary's GoogleTest.

#include <gtest/gtest.h>

#include <stdexcept>
#include <utility>

#include "checks.hpp"

namespace bagcheck::gtest {
namespace {

class CheckTest : public ::testing::Test {
 public:
  explicit CheckTest(Check check) : check_(std::move(check)) {}

  static void TearDownTestSuite() { stop_runners(); }

  void TestBody() override {
    const Result result = check_.run();
    switch (result.status) {
      case Result::Status::Passed:
        if (!result.message.empty()) RecordProperty("known", result.message);
        return;
      case Result::Status::Skipped:
        GTEST_SKIP() << result.message;
      case Result::Status::Failed:
        // This file's own line would tell the reader nothing.
        ADD_FAILURE_AT(nullptr, -1) << result.message;
    }
  }

 private:
  Check check_;
};

}  // namespace

void register_suite(const Options& options) {
  const Listing listing = list_checks(options);
  if (!listing.error.empty()) throw std::invalid_argument("bagcheck: " + listing.error);
  for (const Check& check : listing.checks) {
    ::testing::RegisterTest(check.suite.c_str(), check.name.c_str(), nullptr, nullptr, __FILE__,
                            __LINE__, [check] { return new CheckTest(check); });
  }
}

}  // namespace bagcheck::gtest
