#pragma once

#include "arguments.hpp"

namespace bagcheck::native {

/// Calls the function of torch::nn::functional with the arguments as they are given.
at::Tensor call_operator(std::string_view name, const Arguments& arguments);

}  // namespace bagcheck::native
