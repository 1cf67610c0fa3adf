#pragma once

#include <stdexcept>

namespace bagcheck {

/// Bad usage or a bad input file: exit code 2.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The run could not be carried out or finished: exit code 3.
struct RunError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace bagcheck
