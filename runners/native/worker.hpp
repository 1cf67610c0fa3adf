#pragma once

#include <string_view>
#include "guard.hpp"

namespace bagcheck::native {

/// Starts the device that the JSON `settings` name, says hello, and answers each request in turn.
void serve(std::string_view settings, Guard guard, int requests, int replies);

}  // namespace bagcheck::native
