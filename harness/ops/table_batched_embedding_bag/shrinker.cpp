#include <rapidcheck.h>

#include <algorithm>

#include "ops/cuts.hpp"
#include "ops/lookup/edits.hpp"
#include "ops/table_batched_embedding_bag/batch.hpp"
#include "ops/table_batched_embedding_bag/feature_specs.hpp"

namespace bagcheck::table_batched_embedding_bag {
namespace {

using Edit = std::function<void(BatchedLookup&)>;
using Edits = std::vector<Edit>;

template <typename Change>
Edit of_batch(const Change& change) {
  return [=](BatchedLookup& call) {
    Batch batch = batch_of(call);
    change(batch);
    call = with_batch(call, batch);
  };
}

template <typename Item>
void keep(std::vector<Item>& items, const Slices& kept) {
  items = std::vector(items.begin() + kept.front(), items.begin() + kept.back() + 1);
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

/// A row number moves with its row, or to the nearest one that stays. One outside stays outside.
std::int64_t renumbered(std::int64_t row, std::int64_t rows, const Slices& kept) {
  if (row < 0) return row;
  return row >= rows ? std::ssize(kept) : std::clamp(row, kept.front(), kept.back()) - kept.front();
}

void keep_rows(Batch& batch, std::int64_t at, const Slices& kept) {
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

void keep_remapped_indices(Batch& batch, const Slices& kept) {
  for (std::int64_t at = 0; Table& table : batch.tables) {
    for_each_use(batch, at++, [&](Member& member) {
      member.index = renumbered(member.index, table.index_count(), kept);
    });
    keep(table.remapping, kept);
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
}

/// Repeats the last column where there are too few.
void set_width(Table& table, std::int64_t width) {
  Slices columns = lookup::run_of(0, width);
  for (std::int64_t& column : columns) column = std::min(column, table.columns() - 1);
  if (width % table.column_step() == 0) table.values = table.values.taken(1, columns);
}

void add_table_edits(const Batch& model, Edits& edits) {
  const auto add_for_all = [&](auto change) {
    edits.push_back(of_batch([=](Batch& batch) { std::ranges::for_each(batch.tables, change); }));
  };
  for (const std::int64_t width : {1, 2, 4})
    add_for_all([=](Table& table) { set_width(table, width); });
  add_for_all([](Table& table) { table.scale_bias = plain_scale_bias(table.rows()); });
  add_for_all(make_plain);
  for (const std::int64_t bits : kTableBits) {
    add_for_all([=](Table& table) { table.bits = std::max(table.bits, bits); });
  }
  edits.push_back(of_batch(drop_remapping));
  for (const Slices& kept : cuts_of(std::ssize(model.tables.front().remapping))) {
    edits.push_back(of_batch([=](Batch& batch) { keep_remapped_indices(batch, kept); }));
  }
  for (std::int64_t at = 0; at < std::ssize(model.tables); ++at) {
    for (const Slices& kept : cuts_of(model.tables[at].rows())) {
      edits.push_back(of_batch([=](Batch& batch) { keep_rows(batch, at, kept); }));
    }
    const std::int64_t columns = model.tables[at].columns();
    for (std::int64_t step = columns / 2; step > 0; step /= 2) {
      for (const std::int64_t width : {(columns - step) / 4 * 4, columns - step}) {
        if (width == 0) continue;
        edits.push_back(of_batch([=](Batch& batch) { set_width(batch.tables[at], width); }));
      }
    }
  }
}

void add_bag_edits(const Batch& model, bool variable, Edits& edits) {
  const auto add_for_all = [&](auto change) {
    edits.push_back(of_batch([=](Batch& batch) {
      for (FeatureBags& feature : batch.features) std::ranges::for_each(feature.bags, change);
    }));
  };
  for (const std::size_t most : {1, 2}) {
    add_for_all([=](Bag& bag) { bag.members.resize(std::min(bag.members.size(), most)); });
  }
  add_for_all([](Bag& bag) {
    if (bag.members.empty()) bag.members.push_back({0, 2});
  });
  for (std::size_t at = 0; at < model.features.size(); ++at) {
    const std::vector<Bag>& bags = model.features[at].bags;
    // Without batch sizes, all features have as many bags.
    for (const Slices& kept : cuts_of(variable || at == 0 ? std::ssize(bags) : 0)) {
      edits.push_back(of_batch([=](Batch& batch) {
        for (FeatureBags& feature : batch.features) {
          if (!variable || &feature == &batch.features[at]) keep(feature.bags, kept);
        }
      }));
    }
    for (std::size_t bag = 0; bag < std::min<std::size_t>(bags.size(), 8); ++bag) {
      for (const Slices& kept : cuts_of(std::ssize(bags[bag].members))) {
        edits.push_back(
            of_batch([=](Batch& batch) { keep(batch.features[at].bags[bag].members, kept); }));
      }
    }
  }
}

void add_batch_edits(const BatchedLookup& call, Edits& edits) {
  const Batch model = batch_of(call);
  for (std::int64_t at = 0; at < call.feature_count() && call.feature_count() > 1; ++at) {
    edits.push_back(of_batch([=](Batch& batch) { drop_feature(batch, at); }));
  }
  edits.push_back(of_batch(
      [](Batch& batch) { std::ranges::stable_sort(batch.features, {}, &FeatureBags::table); }));
  edits.push_back(of_batch([](Batch& batch) {
    batch.ranks = 1;
    for (FeatureBags& feature : batch.features) {
      for (Bag& bag : feature.bags) bag.rank = 0;
    }
  }));
  edits.emplace_back([](BatchedLookup& edited) {
    Batch batch = batch_of(edited);
    const std::size_t bags = batch.features.front().bags.size();
    for (FeatureBags& feature : batch.features) feature.bags.resize(bags);
    edited.batch_sizes.reset();
    edited = with_batch(edited, batch);
  });
  add_bag_edits(model, call.batch_sizes.has_value(), edits);
  add_table_edits(model, edits);
}

void set_output_dtype(BatchedLookup& call, DType dtype) {
  call.output_dtype = dtype;
  if (auto& upstream = call.grad_output) upstream = upstream->with_dtype(dtype);
}

void set_pooling(BatchedLookup& call, Pooling pooling) {
  if (pooling == Pooling::None && (call.sample_weights || call.batch_sizes)) return;
  call.pooling = pooling;
  if (!check_bags(call)) call = with_batch(call, batch_of(call));
}

void set_index_dtypes(BatchedLookup& call, DType dtype) {
  call.indices = call.indices.with_dtype(dtype);
  call.offsets = call.offsets.with_dtype(dtype);
}

/// The tensors whose layout may vary.
std::vector<Tensor*> views_of(BatchedLookup& call) {
  std::vector<Tensor*> views = {&call.indices, &call.offsets};
  if (call.sample_weights) views.push_back(&*call.sample_weights);
  if (call.grad_output) views.push_back(&*call.grad_output);
  return views;
}

Edits option_edits(BatchedLookup model) {
  Edits edits = {
      [](auto& call) { call.threads = 1; },
      [](auto& call) {
        call.autograd = call.autograd == Autograd::Twice ? Autograd::Once : call.autograd;
      },
      [](auto& call) { call.grad_output.reset(); },
      [](auto& call) { call.weights = call.weights.with_grad(call.grad_output.has_value()); },
      [](auto& call) { call.feature_requires_grad.reset(); },
      [](auto& call) { call.sample_weights.reset(); },
      [](auto& call) { call.stochastic_rounding = false; },
      [](auto& call) { call.remaps_by_array = true; },
      [](auto& call) { call.row_alignment.reset(); },
      [](auto& call) { call.weights = call.weights.with_dtype(DType::Float32); },
      [](auto& call) { set_output_dtype(call, DType::Float32); },
      [](auto& call) { set_pooling(call, Pooling::Sum); },
      [](auto& call) { set_index_dtypes(call, DType::Int64); },
      [](auto& call) { set_index_dtypes(call, call.indices.dtype()); }};
  if (model.learning_rate) edits.emplace_back([](auto& call) { call.learning_rate = 1; });
  if (model.sample_weights) {
    edits.emplace_back(
        [](auto& call) { call.sample_weights = call.sample_weights->with_grad(false); });
    edits.emplace_back([](auto& call) {
      call.sample_weights =
          lookup::plain_like(*call.sample_weights, feature::kPerSampleWeightsLayout);
    });
  }
  if (model.grad_output) {
    edits.emplace_back([](auto& call) {
      call.grad_output = lookup::plain_like(*call.grad_output, feature::kGradOutputLayout);
    });
  }
  for (std::size_t at = 0; at < views_of(model).size(); ++at) {
    edits.emplace_back([=](BatchedLookup& call) {
      Tensor& view = *views_of(call)[at];
      view = view.with_layout(Layout::Contiguous);
    });
  }
  return edits;
}

std::int64_t unplain_tensors(const BatchedLookup& call) {
  std::int64_t count = call.learning_rate.value_or(1) != 1 ? 1 : 0;
  const auto add = [&](const Tensor& tensor, const Tensor& plain) {
    count += tensor != plain ? 1 : 0;
  };
  for (Table table : tables_of(call)) {
    const Tensor values = table.values;
    make_plain(table);
    add(values, table.values);
    add(table.scale_bias, plain_scale_bias(table.rows()));
  }
  if (const auto& weights = call.sample_weights) {
    add(*weights, lookup::plain_like(*weights, feature::kPerSampleWeightsLayout));
  }
  if (const auto& upstream = call.grad_output) {
    add(*upstream, lookup::plain_like(*upstream, feature::kGradOutputLayout));
  }
  return count;
}

/// What shrinking lowers, most significant first: options, sizes and values.
std::array<std::int64_t, 3> complexity_of(const BatchedLookup& call) {
  const Case test_case = call.to_case();
  const Features features = features_of(test_case);
  std::int64_t options =
      call.threads + (call.grad_output ? 1 : 0) + (call.weights.requires_grad() ? 1 : 0) +
      (call.indices.dtype() != call.offsets.dtype() ? 2 : 0) + features[feature::kRowAlignment];
  constexpr std::array<Feature, 4> kOfValues = {feature::kNegativeValues, feature::kWideValues,
                                                feature::kNonFiniteValues, feature::kNegativeZero};
  for (const Feature each : all_features()) {
    if (each->is_count() || features[each] == kAbsent || std::ranges::count(kOfValues, each) > 0)
      continue;
    options += std::abs(features[each] - each->plain);
  }
  return {options, element_count(test_case), unplain_tensors(call)};
}

}  // namespace

rc::Seq<Case> shrinks(const Case& test_case) {
  const BatchedLookup original = BatchedLookup::from(test_case);
  Edits edits = option_edits(original);
  if (!check_bags(original)) add_batch_edits(original, edits);
  return rc::seq::mapMaybe(rc::seq::fromContainer(std::move(edits)),
                           [original, kind = validity(original),
                            limit = complexity_of(original)](const Edit& edit) -> rc::Maybe<Case> {
                             BatchedLookup call = original;
                             edit(call);
                             if (call == original || !validity(call).is_same_kind_as(kind))
                               return rc::Nothing;
                             if (complexity_of(call) >= limit) return rc::Nothing;
                             return call.to_case();
                           });
}

std::vector<Variation> variations(const Case& test_case) {
  const BatchedLookup original = BatchedLookup::from(test_case);
  const Validity kind = validity(original);
  std::vector<Variation> all;
  const auto vary = [&](std::optional<Feature> varied, const Edit& edit) {
    BatchedLookup call = original;
    edit(call);
    if (call != original && validity(call).is_same_kind_as(kind))
      all.push_back({call.to_case(), varied});
  };
  for (const DType dtype : kOutputDTypes) {
    vary(feature::kOutputDType, [=](BatchedLookup& call) { set_output_dtype(call, dtype); });
  }
  for (const Pooling pooling : {Pooling::Sum, Pooling::Mean, Pooling::None}) {
    vary(feature::kPoolingMode, [=](BatchedLookup& call) { set_pooling(call, pooling); });
  }
  if (check_bags(original)) return all;
  for (const std::int64_t bits : kTableBits) {
    if (!original.table_bits) break;
    vary(feature::kTableBits, of_batch([=](Batch& batch) {
           for (Table& table : batch.tables) {
             table.bits = bits;
             set_width(table, (table.columns() + 3) / 4 * 4);
             make_plain(table);
           }
         }));
  }
  if (original.table_bits) return all;
  vary(feature::kComputeKernel, [](BatchedLookup& call) {
    call.learning_rate = call.learning_rate ? std::nullopt : std::optional(1.0);
    call.stochastic_rounding = false;
  });
  return all;
}

}  // namespace bagcheck::table_batched_embedding_bag
