#pragma once

#include <string_view>

namespace bagcheck::native {

/// Starts the device that the JSON `settings` name, says hello, and answers each request in turn.
void serve(std::string_view settings, int requests, int replies);

}  // namespace bagcheck::native
