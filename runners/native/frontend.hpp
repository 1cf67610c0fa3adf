#pragma once

#include "arguments.hpp"

namespace bagcheck::native {

/// Calls the function of torch::nn::functional with the arguments as they are given. The frontend
/// has bugs of its own, which a call through the dispatcher would pass by.
at::Tensor call_frontend(std::string_view name, const Arguments& arguments);

}  // namespace bagcheck::native
