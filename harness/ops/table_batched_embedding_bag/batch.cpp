#include "ops/table_batched_embedding_bag/batch.hpp"

#include <algorithm>

#include "ops/edit.hpp"
#include "ops/lookup/reshape.hpp"

namespace bagcheck::table_batched_embedding_bag {
namespace {

using Numbers = std::vector<double>;

Numbers part_of(const Tensor& tensor, std::int64_t first, std::int64_t count) {
  return {tensor.values().begin() + first, tensor.values().begin() + first + count};
}

void append(Numbers& numbers, const Numbers& more) {
  numbers.insert(numbers.end(), more.begin(), more.end());
}

/// Gives a tensor that the call has these values, as rows of `width` if that is not 0.
void refill(Tensor& tensor, Numbers values, std::int64_t width = 0) {
  const std::int64_t count = std::ssize(values);
  // Elements that share storage could not hold them.
  if (tensor.layout() == Layout::Broadcast) tensor = tensor.with_layout(Layout::Contiguous);
  tensor = tensor.with_contents(width > 0 ? Shape{count / width, width} : Shape{count},
                                std::move(values));
}

void refill(std::optional<Tensor>& tensor, Numbers values, std::int64_t width = 0) {
  if (tensor) refill(*tensor, std::move(values), width);
}

void put_tables(BatchedLookup& call, const std::vector<Table>& tables) {
  Numbers weights, specs, bits, scale_bias, remapping;
  for (const Table& table : tables) {
    append(weights, table.values.values());
    append(specs, {static_cast<double>(table.rows()), static_cast<double>(table.columns())});
    bits.push_back(static_cast<double>(table.bits));
    append(scale_bias, table.scale_bias.values());
    append(remapping, table.remapping);
  }
  refill(call.weights, std::move(weights));
  refill(call.specs, std::move(specs), 2);
  refill(call.table_bits, std::move(bits));
  const Tensor no_rows(DType::Float16, {0}, Numbers());
  const bool has_codes = std::ranges::any_of(tables, &Table::holds_codes);
  call.scale_bias = has_codes ? std::optional(no_rows) : std::nullopt;
  refill(call.scale_bias, std::move(scale_bias), 2);
  call.remapping =
      remapping.empty() ? std::nullopt : std::optional(no_rows.with_dtype(DType::Int32));
  refill(call.remapping, std::move(remapping), tables.front().index_count());
  call.remaps_by_array |= !call.remapping;
}

void put_features(BatchedLookup& call, const Batch& batch) {
  Numbers indices, weights, table_map, requires_grad, batch_sizes;
  Numbers offsets = {0};
  for (const FeatureBags& feature : batch.features) {
    table_map.push_back(static_cast<double>(feature.table));
    requires_grad.push_back(feature.requires_grad ? 1 : 0);
    for (std::int64_t rank = 0; rank < batch.ranks; ++rank) {
      batch_sizes.push_back(
          static_cast<double>(std::ranges::count(feature.bags, rank, &Bag::rank)));
    }
    for (const Bag& bag : feature.bags) {
      for (const Member& member : bag.members) {
        indices.push_back(static_cast<double>(member.index));
        weights.push_back(member.weight);
      }
      offsets.push_back(static_cast<double>(indices.size()));
    }
  }
  const Shape shape = {std::ssize(table_map)};
  const bool one_each = std::ranges::equal(table_map, run_of(0, std::ssize(batch.tables)));
  call.table_map = one_each ? std::nullopt : std::optional(Tensor(DType::Int64, shape, table_map));
  refill(call.indices, std::move(indices));
  refill(call.offsets, std::move(offsets));
  refill(call.sample_weights, std::move(weights));
  refill(call.feature_requires_grad, std::move(requires_grad));
  refill(call.batch_sizes, std::move(batch_sizes), batch.ranks);
}

}  // namespace

Tensor plain_scale_bias(std::int64_t rows) {
  Numbers values;
  for (std::int64_t row = 0; row < rows; ++row) append(values, {1, 0});
  return {DType::Float16, {rows, 2}, std::move(values)};
}

std::vector<Table> tables_of(const BatchedLookup& call) {
  std::vector<Table> tables;
  for (std::int64_t at = 0, element = 0, row = 0; at < call.table_count(); ++at) {
    const Shape shape = {call.rows_of(at), call.columns_of(at)};
    Table table{
        Tensor(call.weights.dtype(), shape, part_of(call.weights, element, element_count(shape))),
        plain_scale_bias(shape[0])};
    if (call.table_bits) table.bits = call.table_bits->index(at);
    if (table.holds_codes()) {
      table.scale_bias =
          table.scale_bias.with_values(part_of(*call.scale_bias, 2 * row, 2 * shape[0]));
    }
    if (const auto& remapping = call.remapping) {
      table.remapping = part_of(*remapping, at * remapping->size(1), remapping->size(1));
    }
    element += element_count(shape);
    row += shape[0];
    tables.push_back(std::move(table));
  }
  return tables;
}

Batch batch_of(const BatchedLookup& call) {
  Batch batch{tables_of(call), {}, call.batch_sizes ? call.batch_sizes->size(1) : 1};
  std::int64_t next = 0;
  const auto next_bag = [&](std::int64_t rank) {
    Bag bag{.rank = rank};
    for (auto at = call.offsets.index(next); at < call.offsets.index(next + 1); ++at) {
      bag.members.push_back(
          {call.indices.index(at), call.sample_weights ? call.sample_weights->values()[at] : 1});
    }
    ++next;
    return bag;
  };
  for (std::int64_t at = 0; at < call.feature_count(); ++at) {
    FeatureBags feature{call.table_of(at)};
    feature.requires_grad =
        !call.feature_requires_grad || call.feature_requires_grad->index(at) != 0;
    for (std::int64_t rank = 0; rank < batch.ranks; ++rank) {
      const std::int64_t bags = call.batch_sizes
                                    ? call.batch_sizes->index(at * batch.ranks + rank)
                                    : (call.offsets.count() - 1) / call.feature_count();
      for (std::int64_t bag = 0; bag < bags; ++bag) feature.bags.push_back(next_bag(rank));
    }
    batch.features.push_back(std::move(feature));
  }
  return batch;
}

BatchedLookup with_batch(BatchedLookup call, const Batch& batch) {
  put_tables(call, batch.tables);
  put_features(call, batch);
  for (auto* state : {&call.momentum1, &call.momentum2}) {
    if (*state && (*state)->count() != call.state_size())
      *state = (*state)->with_contents({call.state_size()}, kPlainFactors);
  }
  const Shape shape = output_shape(call, batch);
  if (auto& upstream = call.grad_output; upstream && upstream->shape() != shape) {
    upstream = upstream->with_contents(shape, kPlainUpstream);
  }
  return call;
}

Shape output_shape(const BatchedLookup& call, const Batch& batch) {
  if (call.pooling == Pooling::None) return {call.indices.count(), call.columns_of(0)};
  std::int64_t columns = 0;
  std::int64_t elements = 0;
  for (const FeatureBags& feature : batch.features) {
    columns += batch.table_of(feature).columns();
    elements += batch.table_of(feature).columns() * std::ssize(feature.bags);
  }
  return call.batch_sizes ? Shape{elements} : Shape{elements / columns, columns};
}

std::vector<std::vector<std::int64_t>> output_starts(const BatchedLookup& call,
                                                     const Batch& batch) {
  // The output goes by rank and then by feature. Without batch sizes, each bag is a rank of its
  // own.
  std::vector<std::vector<std::int64_t>> starts(batch.features.size());
  const std::int64_t ranks = call.batch_sizes ? batch.ranks : std::ssize(batch.features[0].bags);
  for (std::int64_t rank = 0, start = 0; rank < ranks; ++rank) {
    for (std::size_t at = 0; at < starts.size(); ++at) {
      const FeatureBags& feature = batch.features[at];
      for (auto bag = std::ssize(starts[at]); bag < std::ssize(feature.bags); ++bag) {
        if ((call.batch_sizes ? feature.bags[bag].rank : bag) != rank) break;
        starts[at].push_back(start);
        start += batch.table_of(feature).columns();
      }
    }
  }
  return starts;
}

}  // namespace bagcheck::table_batched_embedding_bag
