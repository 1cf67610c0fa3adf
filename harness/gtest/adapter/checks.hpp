#pragma once

#include <bagcheck/gtest.hpp>

#include <functional>
#include <string>
#include <vector>

#if !_GLIBCXX_USE_CXX11_ABI
#error "bagcheck::gtest needs libstdc++'s C++11 ABI; give it a test binary that links no libtorch"
#endif

// What libbagcheck_checks.so exports for register_suite.cpp of the same release; not for other use.
// The library has its own C++ runtime, so errors cross as values and never as exceptions.
namespace bagcheck::gtest {

struct Result {
  enum class Status { Passed, Skipped, Failed };
  Status status = Status::Failed;
  std::string message;
};

struct Check {
  std::string suite;
  std::string name;
  std::function<Result()> run;
};

struct Listing {
  std::vector<Check> checks;
  std::string error;
};

Listing list_checks(const Options& options);

/// The next check starts its runners anew.
void stop_runners();

}  // namespace bagcheck::gtest
