#include "core/case.hpp"

#include <algorithm>

namespace bagcheck {

std::int64_t element_count(const Case& test_case) {
  std::int64_t count = 0;
  for (const Argument& argument : test_case.arguments) {
    if (const auto* tensor = std::get_if<Tensor>(&argument)) count += tensor->count();
  }
  return count;
}

bool runs_backward(const Case& test_case) {
  return test_case.autograd != Autograd::Off &&
         std::ranges::any_of(test_case.arguments, [](const Argument& argument) {
           const auto* tensor = std::get_if<Tensor>(&argument);
           return tensor != nullptr && tensor->requires_grad();
         });
}

}  // namespace bagcheck
