#include <algorithm>

#include "generate/draw.hpp"
#include "generate/dtypes.hpp"
#include "generate/indices.hpp"
#include "generate/layouts.hpp"
#include "generate/sizes.hpp"
#include "generate/values.hpp"
#include "ops/lookup/generator/sizes.hpp"
#include "ops/lookup/reshape.hpp"
#include "ops/table_batched_embedding_bag/batch.hpp"
#include "support/split_mix.hpp"

namespace bagcheck::table_batched_embedding_bag {
namespace {

using lookup::SizeAxis;

/// What the tables and the features of one case have in common.
struct Recipe {
  /// Up to `few`, but along the large axis.
  std::int64_t size_along(SizeAxis axis, std::int64_t few, Draw& draw) const {
    return draw(large_axis == axis ? large_size(axis, size) : between(1, few));
  }
  /// Short whole numbers keep sums exact. The others use every bit.
  Fill values(double low, double high, Draw& draw) const {
    return {precise ? Pattern::Uniform : Pattern::Integers, low, high, draw(short_seed())};
  }

  Size size;
  std::optional<SizeAxis> large_axis;
  bool precise;
};

Tensor no_elements(DType dtype) { return {dtype, {0}, std::vector<double>()}; }

void draw_training_options(BatchedLookup& call, bool fused, Draw& draw) {
  call.weights = no_elements(draw(chance(0.3)) ? DType::Float16 : DType::Float32);
  if (fused) call.learning_rate = draw(rc::gen::element(1.0, 0.5, 0.25, 2.0, 0.01));
  call.stochastic_rounding = fused && draw(chance(0.3));
  if (call.pooling != Pooling::None && draw(chance(0.15)))
    call.batch_sizes = no_elements(DType::Int64);
  if (draw(chance(0.1))) return;
  call.weights = call.weights.with_grad(true);
  if (!fused && draw(chance(0.1))) call.autograd = Autograd::Twice;
  if (!call.sample_weights || draw(chance(0.3))) return;
  call.sample_weights = call.sample_weights->with_grad(true);
  if (draw(chance(0.3))) call.feature_requires_grad = no_elements(DType::Int32);
}

/// Of a fused call that has its tables. The state is that of some earlier steps, or else zero.
void draw_optimizer(BatchedLookup& call, const Recipe& recipe, Draw& draw) {
  if (!call.sample_weights_grad())
    call.iterations = draw(rc::gen::element<std::int64_t>(1, 1, 2, 3));
  if (draw(chance(0.4))) return;
  call.optimizer = static_cast<Optimizer>(draw(between(1, 3)));
  call.eps = draw(rc::gen::element(call.eps, 1e-3, 0.5));
  const bool is_fresh = draw(chance(0.3));
  const auto state = [&](double lowest) {
    return Tensor(DType::Float32, {call.state_size()},
                  is_fresh ? Fill{.high = 0} : recipe.values(lowest, 9, draw));
  };
  call.momentum1 = state(call.optimizer == Optimizer::Adam ? -9 : 0);
  if (call.optimizer != Optimizer::Adam) return;
  call.momentum2 = state(0);
  call.step = Tensor(DType::Int64, {},
                     std::vector{is_fresh ? 0 : draw(rc::gen::element(1.0, 2.0, 9.0, 1000.0))});
  call.beta1 = draw(rc::gen::element(call.beta1, 0.5));
  call.beta2 = draw(rc::gen::element(call.beta2, 0.75));
}

/// Its tensors have their dtypes, and no elements yet.
BatchedLookup draw_options(Draw& draw) {
  const DType index_dtype = draw(any_index_dtype());
  BatchedLookup call{no_elements(DType::Float32), no_elements(DType::Int64),
                     no_elements(index_dtype),
                     no_elements(draw(chance(0.85)) ? index_dtype : draw(any_index_dtype()))};
  call.pooling = draw(rc::gen::weightedElement<Pooling>(
      {{5, Pooling::Sum}, {4, Pooling::Mean}, {2, Pooling::None}}));
  if (draw(chance(0.25)))
    call.output_dtype = draw(rc::gen::element(DType::Float16, DType::BFloat16));
  if (call.pooling != Pooling::None && draw(chance(0.4)))
    call.sample_weights = no_elements(DType::Float32);
  if (draw(chance(0.6))) {
    draw_training_options(call, draw(chance(0.7)), draw);
    return call;
  }
  call.table_bits = no_elements(DType::Int64);
  if (draw(chance(0.3))) call.row_alignment = draw(rc::gen::element<std::int64_t>(8, 16, 128));
  return call;
}

Table draw_table(const BatchedLookup& call, const Recipe& recipe, std::int64_t width, Draw& draw) {
  const std::int64_t rows = recipe.size_along(SizeAxis::Rows, 8, draw);
  Table table{no_elements(call.weights.dtype()), plain_scale_bias(rows)};
  if (call.table_bits) table.bits = draw(rc::gen::elementOf(kTableBits));
  while (width % table.column_step() != 0) table.bits *= 2;
  Fill fill = recipe.values(-8, 8, draw);
  if (table.holds_codes()) {
    fill = {Pattern::Integers, 0, (1 << table.bits) - 1.0, fill.seed};
    table.scale_bias = Tensor(DType::Float16, {rows, 2}, recipe.values(-2, 3, draw));
  }
  table.values =
      Tensor(table.bits == 16 ? DType::Float16 : call.weights.dtype(), {rows, width}, fill);
  return table;
}

std::vector<Table> draw_tables(const BatchedLookup& call, const Recipe& recipe, Draw& draw) {
  const bool aligned = draw(chance(call.learning_rate ? 0.98 : 0.6));
  const auto draw_width = [&] {
    const std::int64_t width = recipe.size_along(SizeAxis::Columns, 16, draw);
    return aligned ? (width + 3) / 4 * 4 : width;
  };
  const bool one_width = draw(chance(call.pooling == Pooling::None ? 1 : 0.3));
  const std::int64_t width = draw_width();
  const std::int64_t remapped = call.table_bits && draw(chance(0.25)) ? draw(between(1, 12)) : 0;
  std::vector<Table> tables;
  for (auto left = draw(with_chance(0.95, between(1, 3), between(4, 9))); left > 0; --left) {
    Table& table =
        tables.emplace_back(draw_table(call, recipe, one_width ? width : draw_width(), draw));
    const Fill rows{Pattern::Integers, -1, static_cast<double>(table.rows() - 1),
                    draw(short_seed())};
    table.remapping = expand(rows, remapped, DType::Int32);
  }
  return tables;
}

std::vector<Bag> draw_bags(const Table& table, const Recipe& recipe, std::int64_t count,
                           Draw& draw) {
  const bool all_full = draw(chance(0.5));
  const auto longest = static_cast<double>(draw(chance(0.03)) ? 0 : draw(between(1, 5)));
  std::vector<double> lengths = expand(
      {Pattern::Integers, all_full ? std::min(longest, 1.0) : 0, longest, draw(short_seed())},
      count, DType::Int64);
  if (count > 0 && recipe.large_axis == SizeAxis::BagLength) {
    lengths[draw(between(0, count - 1))] =
        static_cast<double>(recipe.size_along(SizeAxis::BagLength, 1, draw));
  }
  std::int64_t positions = 0;
  for (const double length : lengths) positions += static_cast<std::int64_t>(length);
  const Tensor indices = draw(index_tensor(DType::Int64, {positions}, table.index_count()));
  const Tensor weights(DType::Float32, {positions}, recipe.values(-2, 3, draw));
  std::vector<Bag> bags;
  for (std::int64_t next = 0; const double length : lengths) {
    std::vector<Member>& members = bags.emplace_back().members;
    for (; static_cast<double>(members.size()) < length; ++next) {
      members.push_back({indices.index(next), weights.values()[next]});
    }
  }
  return bags;
}

Batch draw_batch(const BatchedLookup& call, const Recipe& recipe, Draw& draw) {
  Batch batch{draw_tables(call, recipe, draw), {}, call.batch_sizes ? draw(between(1, 3)) : 1};
  Picks map = run_of(0, std::ssize(batch.tables));
  while (draw(chance(0.3))) map.push_back(draw(between(0, std::ssize(batch.tables) - 1)));
  std::ranges::sort(map);
  if (draw(chance(0.2))) SplitMix(draw(short_seed())).shuffle(map);
  const auto draw_count = [&] {
    return draw(chance(0.02)) ? 0 : recipe.size_along(SizeAxis::Bags, 5, draw);
  };
  const std::int64_t count = draw_count();
  for (const std::int64_t table : map) {
    FeatureBags feature{table, draw_bags(batch.tables[table], recipe,
                                         call.batch_sizes ? draw_count() : count, draw)};
    feature.requires_grad = draw(chance(0.5));
    SplitMix random(draw(short_seed()));
    for (Bag& bag : feature.bags) bag.rank = static_cast<std::int64_t>(random.next() % batch.ranks);
    std::ranges::stable_sort(feature.bags, {}, &Bag::rank);
    batch.features.push_back(std::move(feature));
  }
  return batch;
}

/// Shows in a kernel that reads or updates a neighbouring row, or one of another table.
void poison_unread_rows(Batch& batch) {
  for (std::int64_t at = 0; Table& table : batch.tables) {
    const std::int64_t own = at++;
    if (table.holds_codes()) continue;
    std::vector<double> values(table.values.values().size(), std::nan(""));
    for (const FeatureBags& feature : batch.features) {
      for (const Bag& bag : feature.bags) {
        for (const Member& member : bag.members) {
          const std::int64_t first =
              feature.table == own ? table.row_of(member.index) * table.columns() : -1;
          if (first < 0) continue;
          std::copy_n(table.values.values().begin() + first, table.columns(),
                      values.begin() + first);
        }
      }
    }
    table.values = table.values.with_values(std::move(values));
  }
}

/// Of a call that has indices.
BatchedLookup with_broken_rule(BatchedLookup call, Batch batch, Draw& draw) {
  call.grad_output.reset();
  std::vector<double> offsets = call.offsets.values();
  switch (draw(between(0, 7))) {
    case 0:
      offsets.back() += draw(rc::gen::element(1.0, -1.0));
      break;
    case 1:
      if (offsets.size() > 2) offsets[1] = offsets[2] + 1;
      break;
    case 2:
      offsets.push_back(offsets.back());
      break;
    case 3:
      if (auto& weights = call.sample_weights)
        weights = weights->taken(0, run_of(1, weights->count()));
      break;
    default:
      SplitMix random(draw(short_seed()));
      FeatureBags& feature = batch.features[random.next() % batch.features.size()];
      const auto bag = std::ranges::max_element(
          feature.bags, {}, [](const Bag& each) { return each.members.size(); });
      if (bag == feature.bags.end() || bag->members.empty()) break;
      // The row after a table is the first of the next one.
      bag->members.back().index = draw(chance(0.7)) ? batch.table_of(feature).index_count() : -2;
      return with_batch(std::move(call), batch);
  }
  const Shape shape = {std::ssize(offsets)};
  call.offsets = call.offsets.with_contents(shape, std::move(offsets));
  return call;
}

rc::Gen<Case> any_case(Size size) {
  return compose([size](Draw& draw) {
    Recipe recipe{size, std::nullopt, draw(chance(0.3))};
    if (draw(chance(0.2))) {
      recipe.large_axis = draw(
          rc::gen::element(SizeAxis::Columns, SizeAxis::Rows, SizeAxis::Bags, SizeAxis::BagLength));
    }
    BatchedLookup call = draw_options(draw);
    Batch batch = draw_batch(call, recipe, draw);
    if (!recipe.large_axis && draw(chance(0.1))) poison_unread_rows(batch);
    call = with_batch(call, batch);
    call.remaps_by_array = !call.remapping || draw(chance(0.5));
    if (call.kernel() != ComputeKernel::Dense && call.indices.count() > 0 && draw(chance(0.08))) {
      return with_broken_rule(call, batch, draw).to_case();
    }

    if (call.learning_rate && call.backward()) draw_optimizer(call, recipe, draw);
    static const auto layout = with_chance(0.85, rc::gen::just(Layout::Contiguous),
                                           rc::gen::element(Layout::Offset, Layout::Strided));
    call.indices = draw(in_layout(call.indices, draw(layout)));
    call.offsets = draw(in_layout(call.offsets, draw(layout)));
    if (auto& weights = call.sample_weights) weights = draw(in_any_layout(rc::gen::just(*weights)));
    if (call.backward()) {
      const Tensor upstream(call.output_dtype, output_shape(call, batch),
                            recipe.values(-4, 4, draw));
      call.grad_output = draw(in_any_layout(rc::gen::just(upstream)));
    }
    return call.to_case();
  });
}

}  // namespace

const CaseGenerator& generator() {
  static const auto instance = make_case_generator(any_case);
  return *instance;
}

}  // namespace bagcheck::table_batched_embedding_bag
