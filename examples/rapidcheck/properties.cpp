// Properties of two toy kernels. Set ACME_BUG=1 to see a failure shrink.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <bagcheck/gen.hpp>

#include <algorithm>
#include <cstdlib>
#include <limits>

namespace {

using bagcheck::gen::Case;
using bagcheck::gen::Tensor;
using Row = std::vector<double>;

std::int64_t index_at(const Tensor& vector, std::int64_t position) {
  return static_cast<std::int64_t>(
      vector.storage.at(vector.storage_offset + position * vector.strides[0]));
}

Row acme_row(const Tensor& table, std::int64_t index) {
  Row row;
  for (std::int64_t column = 0; column < table.sizes[1]; ++column) {
    row.push_back(table.storage.at(table.storage_offset + index * table.strides[0] +
                                   column * table.strides[1]));
  }
  return row;
}

/// The maximum of the rows at the positions from `first` up to `end`.
Row acme_max(const Case& call, std::int64_t first, std::int64_t end) {
  const bool bug = std::getenv("ACME_BUG") != nullptr;
  Row result(call.weight.sizes[1], bug ? 0 : -std::numeric_limits<double>::infinity());
  for (std::int64_t position = first; position < end; ++position) {
    const Row row = acme_row(call.weight, index_at(call.input, position));
    std::transform(row.begin(), row.end(), result.begin(), result.begin(),
                   [](double one, double other) { return std::max(one, other); });
  }
  return result;
}

}  // namespace

// A condition filters the cases, and holds while they shrink.
RC_GTEST_PROP(Acme, TheMaximumOfOneRowIsThatRow, ()) {
  const Case call = *bagcheck::gen::embedding_bag("mode=max,input_rank=1,indices>0");
  RC_PRE(call.features.at("nonfinite_values") == "false");
  RC_TAG(call.weight.dtype);
  RC_ASSERT(acme_max(call, 0, 1) == acme_row(call.weight, index_at(call.input, 0)));
}

// A predicate can say what a condition cannot: here, that the width is odd.
RC_GTEST_PROP(Acme, ReadsNoGapOfAView, ()) {
  const Case call = *rc::gen::suchThat(
      bagcheck::gen::embedding("input_rank=1,indices>0,weight_layout=strided|gapped"),
      [](const Case& each) { return each.weight.sizes[1] % 2 == 1; });
  constexpr double kGap = 12288;  // What bagcheck puts between the elements of a view.
  const Row row = acme_row(call.weight, index_at(call.input, 0));
  RC_ASSERT(std::count(row.begin(), row.end(), kGap) == 0);
}
