#include "core/mapped_table.hpp"

#include <algorithm>

#include "core/tensor_file.hpp"

namespace bagcheck {

const Tensor* mapped_table_of(const Case& test_case) {
  // A smaller table costs little, and so is judged whole.
  constexpr std::int64_t kFewestElements = 1 << 22;
  const std::string_view name = test_case.signature->skips_rows_of;
  const Tensor* table = name.empty() ? nullptr : test_case.tensor(name);
  if (table == nullptr || !table->file() || table->count() <= kFewestElements) return nullptr;
  const TensorFile& file = *table->file();
  const bool is_as_stored = table->rank() == 2 && table->skipped_rows() == 0 &&
                            file.view == contiguous_view(file.shape) &&
                            table->view() == file.view && file.format.is_native() &&
                            !is_complex(table->dtype());
  const bool is_one_call = (test_case.call == kFunctionCall || test_case.call == kPreparedCall) &&
                           test_case.transform == Transform::None && test_case.steps.empty();
  return is_as_stored && is_one_call && file.error.empty() ? table : nullptr;
}

RowsInUse rows_in_use(const Case& test_case) {
  const Tensor& table = *mapped_table_of(test_case);
  const std::int64_t size = table.size(0);
  // With both ends, a padding row that is the first or the last stays so.
  RowsInUse in_use{{0, size - 1}, with_unread_files(test_case)};
  Picks& rows = in_use.rows;
  const auto renumber_all = [&](auto renumber) {
    for (std::size_t slot = 0; slot < test_case.arguments.size(); ++slot) {
      Argument& argument = in_use.test_case.arguments[slot];
      if (test_case.parameter(slot).points_into.empty()) continue;
      if (auto* row = std::get_if<std::int64_t>(&argument)) {
        // It may count from the end.
        const bool is_from_end = *row < 0;
        *row = renumber(*row + (is_from_end ? size : 0), is_from_end);
      } else if (const Tensor* indices = std::get_if<Tensor>(&argument);
                 indices && !is_floating(real_dtype(indices->dtype()))) {
        std::vector<double> values = indices->values();
        for (double& value : values)
          value = static_cast<double>(renumber(static_cast<std::int64_t>(value), false));
        argument = indices->with_values(std::move(values));
      }
    }
  };
  renumber_all([&](std::int64_t row, bool is_from_end) {
    if (row >= 0 && row < size) rows.push_back(row);
    return row - (is_from_end ? size : 0);
  });
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  const std::int64_t held = std::ssize(rows);
  renumber_all([&](std::int64_t row, bool is_from_end) {
    return renumbered(row, size, rows) - (is_from_end ? held : 0);
  });
  in_use.test_case.arguments[test_case.signature->slot_of(test_case.signature->skips_rows_of)] =
      Tensor(table.dtype(), {held, table.size(1)}, read_rows(*table.file(), rows))
          .with_grad(table.requires_grad())
          .with_skipped_rows(size - held);
  return in_use;
}

}  // namespace bagcheck
