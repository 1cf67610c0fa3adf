#include "ops/cost.hpp"

#include "ops/registry.hpp"
#include "support/platform.hpp"

namespace bagcheck {

Cost cost_of(const Case& test_case, TableRows rows) {
  // Measured while a failure is shrunk. The harness keeps an argument as doubles and in a frame,
  // and a result as the oracle's values and bounds and as what both runners sent.
  constexpr double kHostBytesPerElement = 40;
  const std::int64_t result = operator_of(test_case).largest_result(test_case);
  const bool backward = runs_backward(test_case);
  Cost cost{result, std::max(element_count(test_case), result)};
  const std::int64_t returned = backward || writes_in_place(test_case) ? 2 * result : 0;
  cost.host_bytes = kHostBytesPerElement * static_cast<double>(cost.elements + returned);
  if (const Tensor* table = rows == TableRows::InUse ? mapped_table_of(test_case) : nullptr) {
    // A runner has the file, its own copy and a gradient. The harness has a row for each index.
    const std::int64_t others = element_count(test_case) - table->count();
    const std::int64_t in_use = table->size(1) * test_case.tensor(0)->count();
    cost.host_bytes =
        kHostBytesPerElement * static_cast<double>(others + 3 * std::min(in_use, table->count())) +
        static_cast<double>(table->count() * byte_size(table->dtype())) * (backward ? 3.25 : 2.25);
  }
  for_each_tensor(test_case, [&](const Tensor& tensor, std::size_t /*slot*/) {
    const std::int64_t elements = element_count(tensor.full_shape());
    // A runner fills skipped rows far faster than the harness judges elements.
    cost.elements += (elements - tensor.count()) / 8;
    // With room for its gradient, and a little to spare.
    cost.device_bytes += static_cast<double>(elements) *
                         static_cast<double>(byte_size(tensor.dtype())) * (backward ? 2.25 : 1.25);
  });
  for (const Case& earlier : test_case.after) cost.host_bytes += cost_of(earlier, rows).host_bytes;
  return cost;
}

bool exceeds_memory(const Case& test_case, TableRows rows) {
  if (!has_tensor_files(test_case)) return false;
  // Asked once, or a case would stop fitting while it is in memory itself.
  static const double available = platform::available_memory();
  return cost_of(test_case, rows).host_bytes > available;
}

}  // namespace bagcheck
