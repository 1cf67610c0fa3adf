#pragma once

#include "ops/table_batched_embedding_bag/table_batched.hpp"

// The flat tensors of a call, taken apart into tables, features and bags.
namespace bagcheck::table_batched_embedding_bag {

struct Table {
  std::int64_t rows() const { return values.size(0); }
  std::int64_t columns() const { return values.size(1); }
  bool holds_codes() const { return bits <= 8; }
  /// How many columns fill a byte.
  std::int64_t column_step() const { return holds_codes() ? 8 / bits : 1; }
  /// How many indices it takes.
  std::int64_t index_count() const { return remapping.empty() ? rows() : std::ssize(remapping); }
  /// -1 for a pruned one.
  std::int64_t row_of(std::int64_t index) const {
    return remapping.empty() ? index : static_cast<std::int64_t>(remapping[index]);
  }

  Tensor values;
  /// Rows by 2.
  Tensor scale_bias;
  std::int64_t bits = 32;
  std::vector<double> remapping{};
};

/// Scale 1 and bias 0.
Tensor plain_scale_bias(std::int64_t rows);

struct Member {
  std::int64_t index;
  double weight = 1;
};

struct Bag {
  std::vector<Member> members{};
  std::int64_t rank = 0;
};

struct FeatureBags {
  std::int64_t table;
  /// In the order of their ranks.
  std::vector<Bag> bags{};
  /// Of its sample weights.
  bool requires_grad = true;
};

struct Batch {
  const Table& table_of(const FeatureBags& feature) const { return tables[feature.table]; }

  std::vector<Table> tables;
  std::vector<FeatureBags> features;
  std::int64_t ranks = 1;
};

std::vector<Table> tables_of(const BatchedLookup& call);
/// Of a call that passes `check_bags`.
Batch batch_of(const BatchedLookup& call);

/// The call with these tables and bags, and its own options and layouts. A grad_output or a
/// state that no longer fits gets plain values.
BatchedLookup with_batch(BatchedLookup call, const Batch& batch);

Shape output_shape(const BatchedLookup& call, const Batch& batch);

/// For each feature and bag, where its pooled row starts in the output.
std::vector<std::vector<std::int64_t>> output_starts(const BatchedLookup& call, const Batch& batch);

}  // namespace bagcheck::table_batched_embedding_bag
