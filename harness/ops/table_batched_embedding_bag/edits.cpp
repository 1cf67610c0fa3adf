#include <algorithm>

#include "ops/table_batched_embedding_bag/batch.hpp"

namespace bagcheck::table_batched_embedding_bag {
namespace {

template <typename Change>
Edit of_call(const Change& change) {
  return [=](Case& each) {
    BatchedLookup call = BatchedLookup::from(each);
    change(call);
    each = call.to_case();
  };
}

template <typename Change>
Edit of_batch(const Change& change) {
  return of_call([=](BatchedLookup& call) {
    Batch batch = batch_of(call);
    change(batch);
    call = with_batch(call, batch);
  });
}

template <typename Change>
Edit of_tables(const Change& change) {
  return of_batch([=](Batch& batch) { std::ranges::for_each(batch.tables, change); });
}

template <typename Item>
void apply(const Cut& cut, std::vector<Item>& items) {
  items.erase(items.begin() + cut.first, items.begin() + cut.end);
}

/// Calls `visit(member)` for each index into the table.
template <typename Visit>
void for_each_use(Batch& batch, std::int64_t table, Visit visit) {
  for (FeatureBags& feature : batch.features) {
    for (Bag& bag : feature.bags) {
      if (feature.table == table) std::ranges::for_each(bag.members, visit);
    }
  }
}

void keep_rows(Batch& batch, std::int64_t at, const Picks& kept) {
  Table& table = batch.tables[at];
  for (double& row : table.remapping) {
    row = static_cast<double>(renumbered(static_cast<std::int64_t>(row), table.rows(), kept));
  }
  for_each_use(batch, at, [&](Member& member) {
    if (table.remapping.empty()) member.index = renumbered(member.index, table.rows(), kept);
  });
  table.values = table.values.taken(0, kept);
  table.scale_bias = table.scale_bias.taken(0, kept);
}

void cut_remapping(Batch& batch, const Cut& cut) {
  const Picks kept = cut.kept();
  for (std::int64_t at = 0; Table& table : batch.tables) {
    for_each_use(batch, at++, [&](Member& member) {
      member.index = renumbered(member.index, table.index_count(), kept);
    });
    apply(cut, table.remapping);
  }
}

void drop_remapping(Batch& batch) {
  for (std::int64_t at = 0; Table& table : batch.tables) {
    for_each_use(batch, at++, [&](Member& member) {
      if (member.index >= table.index_count()) {
        member.index = table.rows();
      } else if (member.index >= 0) {
        member.index = std::max<std::int64_t>(table.row_of(member.index), 0);
      }
    });
    table.remapping.clear();
  }
}

/// Its table goes too, if no other feature has it.
void drop_feature(Batch& batch, std::int64_t at) {
  const std::int64_t table = batch.features[at].table;
  batch.features.erase(batch.features.begin() + at);
  if (std::ranges::count(batch.features, table, &FeatureBags::table) > 0) return;
  batch.tables.erase(batch.tables.begin() + table);
  for (FeatureBags& feature : batch.features) feature.table -= feature.table > table ? 1 : 0;
}

void make_plain(Table& table) {
  const double top = table.holds_codes() ? std::min((1 << table.bits) - 1, 61) : 61;
  table.values = table.values.with_contents(table.values.shape(), Fill{Pattern::Arange, 1, top});
  table.scale_bias = plain_scale_bias(table.rows());
}

/// Repeats the last column where there are too few.
void set_width(Table& table, std::int64_t width) {
  Picks columns = run_of(0, width);
  for (std::int64_t& column : columns) column = std::min(column, table.columns() - 1);
  if (width % table.column_step() == 0) table.values = table.values.taken(1, columns);
}

void add_table_cuts(const Batch& model, Edits& edits) {
  for (const Cut cut : cuts_of(std::ssize(model.tables.front().remapping)))
    edits.push_back(of_batch([=](Batch& batch) { cut_remapping(batch, cut); }));
  for (const std::int64_t width : {1, 2, 4})
    edits.push_back(of_tables([=](Table& table) { set_width(table, width); }));
  for (std::int64_t at = 0; at < std::ssize(model.tables); ++at) {
    for (const Cut cut : cuts_of(model.tables[at].rows()))
      edits.push_back(of_batch([=](Batch& batch) { keep_rows(batch, at, cut.kept()); }));
    for (const std::int64_t size : sizes_below(model.tables[at].columns())) {
      for (const std::int64_t width : {(size + 3) / 4 * 4, size})
        edits.push_back(of_batch([=](Batch& batch) { set_width(batch.tables[at], width); }));
    }
  }
}

void add_bag_cuts(const Batch& model, bool variable, Edits& edits) {
  // Without batch sizes, all features have as many bags.
  for (std::size_t at = 0; at < (variable ? model.features.size() : 1); ++at) {
    for (const Cut cut : cuts_of(std::ssize(model.features[at].bags))) {
      edits.push_back(of_batch([=](Batch& batch) {
        for (FeatureBags& feature : batch.features) {
          if (!variable || &feature == &batch.features[at]) apply(cut, feature.bags);
        }
      }));
    }
  }
}

void drop_batch_sizes(BatchedLookup& call) {
  Batch batch = batch_of(call);
  const std::size_t bags = batch.features.front().bags.size();
  for (FeatureBags& feature : batch.features) feature.bags.resize(bags);
  call.batch_sizes.reset();
  call = with_batch(call, batch);
}

void join_ranks(Batch& batch) {
  batch.ranks = 1;
  for (FeatureBags& feature : batch.features) {
    for (Bag& bag : feature.bags) bag.rank = 0;
  }
}

void set_bits(Table& table, std::int64_t bits) {
  table.bits = bits;
  set_width(table, (table.columns() + 3) / 4 * 4);
  make_plain(table);
}

}  // namespace

Edits own_edits(const Case& test_case) {
  const BatchedLookup model = BatchedLookup::from(test_case);
  Edits edits;
  for (const DType dtype : kOutputDTypes) {
    edits.push_back(of_call([=](BatchedLookup& call) {
      call.output_dtype = dtype;
      if (auto& upstream = call.grad_output) upstream = upstream->with_dtype(dtype);
    }));
  }
  if (check_bags(model)) return edits;
  for (const Pooling pooling : {Pooling::Sum, Pooling::None}) {
    if (model.sample_weights || model.batch_sizes) break;
    edits.push_back(of_call([=](BatchedLookup& call) {
      call.pooling = pooling;
      call = with_batch(call, batch_of(call));
    }));
  }
  const auto sort_features = [](Batch& batch) {
    std::ranges::stable_sort(batch.features, {}, &FeatureBags::table);
  };
  for (std::int64_t at = 0; at < model.feature_count() && model.feature_count() > 1; ++at)
    edits.push_back(of_batch([=](Batch& batch) { drop_feature(batch, at); }));
  edits.insert(edits.end(),
               {of_batch(sort_features), of_batch(join_ranks), of_call(drop_batch_sizes),
                of_batch(drop_remapping),
                of_batch([](Batch& batch) { batch.features.push_back(batch.features.back()); }),
                of_tables([](Table& table) { set_width(table, table.columns() + 4); })});
  for (const std::int64_t bits : kTableBits) {
    if (!model.table_bits) break;
    edits.push_back(of_tables([=](Table& table) { table.bits = std::max(table.bits, bits); }));
    edits.push_back(of_tables([=](Table& table) { set_bits(table, bits); }));
  }
  return edits;
}

Edits own_cuts(const Case& test_case) {
  const BatchedLookup call = BatchedLookup::from(test_case);
  Edits edits;
  if (check_bags(call)) return edits;
  const Batch batch = batch_of(call);
  add_bag_cuts(batch, call.batch_sizes.has_value(), edits);
  add_table_cuts(batch, edits);
  return edits;
}

std::optional<Tensor> plain_values(const Case& test_case, std::string_view parameter) {
  if (parameter == "scale_bias") return plain_scale_bias(test_case.tensor(parameter)->size(0));
  if (parameter != "weights") return std::nullopt;
  const BatchedLookup call = BatchedLookup::from(test_case);
  std::vector<double> values;
  for (Table& table : tables_of(call)) {
    make_plain(table);
    values.insert(values.end(), table.values.values().begin(), table.values.values().end());
  }
  return call.weights.with_values(std::move(values));
}

}  // namespace bagcheck::table_batched_embedding_bag
