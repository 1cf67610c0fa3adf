#include "timing/workload.hpp"

#include <algorithm>
#include <numeric>

#include "ops/lookup/reshape.hpp"
#include "ops/registry.hpp"
#include "ops/table_batched_embedding_bag/table_batched.hpp"

namespace bagcheck::timing {
namespace {

using lookup::Lookup;

/// The rows that indices name. The others are skipped, so that a large table is cheap to judge.
std::int64_t held_rows(const Workload& workload) {
  const std::int64_t affordable = std::min(workload.indices, (1 << 20) / workload.columns);
  return std::min(workload.rows, std::max(affordable, Workload().rows));
}

Tensor indices_of(const Workload& workload) {
  // Row 0 is left to be hot, or padding.
  const Fill fill{workload.order == IndexOrder::Skewed ? Pattern::Skewed : Pattern::Integers, 1,
                  static_cast<double>(held_rows(workload) - 1), workload.seed};
  const std::int64_t count = workload.indices;
  std::vector<double> rows = expand(fill, count, DType::Int64);
  if (workload.order == IndexOrder::Sorted) std::ranges::sort(rows);
  const std::int64_t hot = std::min(workload.hot_uses, count);
  for (std::int64_t use = 0; use < hot; ++use) rows[use * count / hot] = 0;
  for (std::int64_t at = 0; workload.padding == PaddingUse::Mostly && at < count; ++at) {
    if (8 * (at % workload.bag_length) >= workload.bag_length) rows[at] = 0;
  }
  return {workload.index_dtype, {count}, std::move(rows), fill};
}

Tensor offsets_of(const Workload& workload, bool closed) {
  const std::int64_t bags = std::max<std::int64_t>(workload.indices / workload.bag_length, 2);
  const auto count = static_cast<double>(workload.indices);
  std::vector<double> shares(bags, 1);
  if (workload.lengths == BagLengths::Ragged)
    shares = expand({Pattern::Skewed, 1, 20, workload.seed}, bags, DType::Int64);
  for (std::int64_t bag = 0; workload.lengths == BagLengths::MostlyEmpty && bag < bags; ++bag)
    shares[bag] = bag % 4 == 0 ? 1 : 0;
  const bool has_long_bag = workload.long_bag > workload.bag_length;
  const double longest = has_long_bag ? std::min<double>(workload.long_bag, count) : 0;
  if (has_long_bag) shares[bags / 2] = 0;
  const double total = std::reduce(shares.begin(), shares.end());
  std::vector<double> starts(bags + 1, total);
  std::exclusive_scan(shares.begin(), shares.end(), starts.begin(), 0.0);
  for (std::int64_t bag = 0; bag <= bags; ++bag)
    starts[bag] =
        std::floor(starts[bag] * (count - longest) / total) + (bag > bags / 2 ? longest : 0);
  if (!closed) starts.pop_back();
  return {workload.index_dtype, {std::ssize(starts)}, starts};
}

Lookup lookup_of(const Workload& workload) {
  const std::int64_t held = held_rows(workload);
  const Fill small_numbers{Pattern::Integers, -2, 2, workload.seed};
  const Tensor table(workload.dtype, {held, workload.columns},
                     Fill{Pattern::Uniform, -1, 1, workload.seed});
  Lookup lookup{workload.op, indices_of(workload), table.with_layout(workload.weight_layout)};
  if (lookup.bagged()) {
    lookup.mode = workload.mode;
    if (workload.lengths == BagLengths::Matrix && workload.indices % workload.bag_length == 0) {
      const Shape matrix = {workload.indices / workload.bag_length, workload.bag_length};
      lookup.input = lookup.input.with_contents(matrix, lookup.input.values());
    } else {
      lookup.include_last_offset = workload.include_last_offset;
      lookup.offsets = offsets_of(workload, workload.include_last_offset);
    }
    if (workload.weighted)
      lookup.sample_weights = Tensor(workload.dtype, lookup.input.shape(), small_numbers);
  }
  lookup.input = lookup.input.with_layout(workload.input_layout);
  if (workload.padding != PaddingUse::None) lookup.padding_idx = 0;
  if (workload.max_norm) lookup.max_norm = 1;
  lookup.scale_grad_by_freq = workload.scale_grad_by_freq;
  lookup.sparse = workload.sparse;
  lookup.threads = workload.threads;
  if (workload.inference) return lookup;
  lookup.grad_output = Tensor(workload.dtype, output_shape(lookup), small_numbers)
                           .with_layout(workload.upstream_layout);
  return with_grads(lookup, true, lookup.sample_weights.has_value());
}

/// With one table and one feature.
std::optional<Case> table_batched_case(const Workload& workload, const Lookup& lookup) {
  using namespace table_batched_embedding_bag;
  const bool is_plain = lookup.input.rank() == 1 && lookup.mode != lookup::Mode::Max &&
                        !lookup.padding_idx && !lookup.max_norm && !lookup.scale_grad_by_freq &&
                        lookup.weight.layout() == Layout::Contiguous;
  if (!lookup.bagged() || !is_plain) return std::nullopt;
  const auto as_float32 = [](const std::optional<Tensor>& tensor) {
    return tensor ? std::optional(tensor->with_dtype(DType::Float32)) : std::nullopt;
  };
  const std::vector<double> shape(lookup.weight.shape().begin(), lookup.weight.shape().end());
  BatchedLookup call{lookup.weight.with_contents({lookup.weight.count()}, lookup.weight.values()),
                     Tensor(DType::Int64, {1, 2}, shape), lookup.input, offsets_of(workload, true)};
  call.pooling = lookup.mode == lookup::Mode::Sum ? Pooling::Sum : Pooling::Mean;
  call.sample_weights = as_float32(lookup.sample_weights);
  call.grad_output = as_float32(lookup.grad_output);
  if (lookup.sparse) call.learning_rate = 0x1p-10;
  call.threads = lookup.threads;
  return call.to_case();
}

}  // namespace

Workload reduced(Workload workload, std::int64_t factor) {
  constexpr std::int64_t kFewest = 64;
  for (std::int64_t* size : {&workload.rows, &workload.indices})
    *size = std::max(*size / factor, std::min(*size, kFewest));
  workload.hot_uses /= factor;
  workload.long_bag /= factor;
  return workload;
}

std::optional<Case> case_of(const Workload& workload) {
  Lookup lookup = lookup_of(workload);
  std::optional<Case> test_case;
  if (workload.interface == Interface::TableBatched) {
    test_case = table_batched_case(workload, lookup);
  } else {
    lookup.weight =
        lookup.weight.with_skipped_rows(workload.rows - lookup.rows()).with_spread_rows(true);
    test_case =
        to_case(lookup, (lookup.bagged() ? embedding_bag::spec() : embedding::spec()).signature);
    if (workload.interface == Interface::Prepared) test_case->call = kPreparedCall;
  }
  const bool is_valid = test_case && is_well_formed(*test_case) &&
                        operator_of(*test_case).validity(*test_case).has_results();
  return is_valid ? test_case : std::nullopt;
}

Workload as_function(Workload workload) {
  // That operator cannot skip rows.
  if (workload.interface == Interface::TableBatched) workload.rows = held_rows(workload);
  workload.interface = Interface::Function;
  return workload;
}

}  // namespace bagcheck::timing
