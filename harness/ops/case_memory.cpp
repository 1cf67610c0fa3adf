#include "ops/case_memory.hpp"

#include "ops/registry.hpp"
#include "support/platform.hpp"

namespace bagcheck {

double memory_for_files(const Case& test_case) {
  // Measured while a failure is shrunk. The harness keeps an argument as doubles and in a frame,
  // and a result as the oracle's values and bounds and as what both runners sent.
  constexpr double kBytesPerElement = 40;
  const auto arguments = static_cast<double>(element_count(test_case));
  const auto result = static_cast<double>(operator_of(test_case).largest_result(test_case));
  const bool returns_arguments = runs_backward(test_case) || writes_in_place(test_case);
  double bytes =
      kBytesPerElement * (std::max(arguments, result) + (returns_arguments ? 2 * result : 0));
  for (const Case& earlier : test_case.after) bytes += memory_for_files(earlier);
  return bytes;
}

bool exceeds_memory(const Case& test_case) {
  if (!has_tensor_files(test_case)) return false;
  // Asked once, or a case would stop fitting while it is in memory itself.
  static const double available = platform::available_memory();
  return memory_for_files(test_case) > available;
}

}  // namespace bagcheck
