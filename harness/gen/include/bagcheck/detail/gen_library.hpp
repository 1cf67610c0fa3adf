#pragma once

#include <bagcheck/gen_case.hpp>

#include <functional>

#if !_GLIBCXX_USE_CXX11_ABI
#error "bagcheck::gen needs libstdc++'s C++11 ABI"
#endif

// What libbagcheck_checks.so exports for <bagcheck/gen.hpp> of the same release; not for other use.
// The library has its own C++ runtime, so errors cross as values and never as exceptions.
namespace bagcheck::gen::detail {

struct Generated {
  std::optional<Case> value;
  std::string error;
};

/// Gives the next smaller case, or null after the last. A copy goes on from the same place.
using Shrinks = std::function<std::optional<Case>()>;

/// The cases of one operator that meet a condition.
struct Source {
  std::function<Generated(std::uint64_t seed)> generate;
  std::function<Shrinks(const Case&)> shrink;
  std::string error;
};

Source open_source(const std::string& op, const std::string& condition);

}  // namespace bagcheck::gen::detail
