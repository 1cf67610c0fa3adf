// A large table in a file. The runners map the file, and the harness reads only the rows in use.
#pragma once

#include "core/axes.hpp"

namespace bagcheck {

enum class TableRows { InUse, All };

/// Null unless the case has such a table. It reads no file.
const Tensor* mapped_table_of(const Case& test_case);

struct RowsInUse {
  /// The rows of the file that the case needs, in ascending order.
  Picks rows;
  /// The case on a table of just those, with the others as skipped rows. It has the user's values,
  /// and no longer says so.
  Case test_case;
};

/// Of a case that has a mapped table.
RowsInUse rows_in_use(const Case& test_case);

}  // namespace bagcheck
