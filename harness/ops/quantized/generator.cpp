#include <algorithm>

#include "generate/draw.hpp"
#include "generate/layouts.hpp"
#include "generate/values.hpp"
#include "ops/lookup/generator/valid_lookup.hpp"
#include "ops/lookup/generator/violations.hpp"
#include "ops/lookup/reshape.hpp"
#include "ops/quantized/quantized.hpp"
#include "query/condition.hpp"
#include "support/split_mix.hpp"

// A plain lookup gives the bags, sizes and layouts. Its table is then packed or pruned.
namespace bagcheck::quantized {
namespace {

/// The choices of a plain lookup that suit the call. What PyTorch does not implement is rare, as it
/// hides all else.
ChoiceSet suitable_choices(const ChoiceSpace& space, bool module, Draw& draw) {
  using lookup::Choice;
  ChoiceSet allowed = space.everything();
  const auto mostly = [&](double share, Choice choice, auto... values) {
    if (draw(chance(share))) allowed &= ~values_except(space, choice, values...);
  };
  mostly(1, Choice::Grads, lookup::Grads::None);
  mostly(module ? 0.7 : 0.9, Choice::Mode, lookup::Mode::Sum);
  mostly(module ? 0.6 : 1, Choice::Padding, lookup::Padding::None);
  mostly(module ? 0.5 : 1, Choice::MaxNorm, false);
  mostly(module ? 0 : 1, Choice::Sparse, false);
  mostly(module ? 0.5 : 0.9, Choice::DType, DType::Float32, DType::Float16);
  mostly(0.6, Choice::InputLayout, Layout::Contiguous, Layout::Offset);
  mostly(0.6, Choice::OffsetsLayout, Layout::Contiguous, Layout::Offset);
  return allowed;
}

/// Mostly short numbers, which keep sums exact.
rc::Gen<Tensor> packed_bytes(const Shape& shape, std::int64_t bits, lookup::Values kind) {
  return compose([shape, bits, kind](Draw& draw) {
    const auto filled = [&](Pattern pattern, double low, double high, std::int64_t count) {
      return expand({pattern, low, high, draw(short_seed())}, count, scale_dtype(bits));
    };
    PackedTable table{bits, shape[1]};
    table.codes = filled(Pattern::Integers, 0, top_code(bits), element_count(shape));
    const bool precise = kind == lookup::Values::Precise || kind == lookup::Values::Extreme;
    const Pattern pattern = precise ? Pattern::Uniform : Pattern::Integers;
    table.scales = filled(pattern, kind == lookup::Values::Negative ? -3 : 0, 4, shape[0]);
    table.biases = filled(pattern, -8, 8, shape[0]);
    // At 2^-16, a float16 is subnormal.
    const double unit = draw(kind == lookup::Values::Extreme ? rc::gen::element(0x1p-16, 0x1p12)
                                                             : rc::gen::element(1.0, 0.25));
    for (double& scale : table.scales) scale *= unit;
    for (double& bias : table.biases) bias *= unit;
    return table.to_bytes(Tensor(DType::UInt8, {0}, std::vector<double>()));
  });
}

/// Bytes in place of the floats. A row that held a NaN gets one as its scale.
void replace_with_bytes(QuantizedLookup& call, lookup::Values kind, Draw& draw) {
  Tensor& weight = call.lookup.weight;
  const Tensor bytes = draw(packed_bytes(weight.shape(), call.bits, kind));
  PackedTable table = PackedTable::from_bytes(bytes, call.bits);
  for (std::int64_t row = 0; row < table.rows() && table.columns > 0; ++row) {
    const double first = weight.values()[row * table.columns];
    if (!std::isfinite(first)) table.scales[row] = first;
  }
  // Bytes that overlap would make scales of codes.
  const bool keeps_layout = weight.layout() != Layout::Broadcast && draw(chance(0.5));
  const Layout layout = keeps_layout ? weight.layout() : Layout::Contiguous;
  weight = draw(in_layout(table.to_bytes(bytes), layout));
}

/// Stores some of the rows, in any order. The indices stay as they are.
void prune(QuantizedLookup& call, Draw& draw) {
  const std::int64_t rows = call.lookup.rows();
  Picks kept = run_of(0, rows);
  SplitMix(draw(short_seed())).shuffle(kept);
  kept.resize(static_cast<std::size_t>(draw(between((rows + 1) / 2, rows))));
  if (draw(chance(0.5))) std::ranges::sort(kept);
  std::vector<double> mapping(static_cast<std::size_t>(rows), kPrunedRow);
  for (double row = 0; const std::int64_t index : kept) mapping[index] = row++;
  call.lookup.weight = call.lookup.weight.taken(0, kept);
  call.mapping = draw(in_any_layout(rc::gen::just(Tensor(DType::Int32, {rows}, mapping))));
}

void break_a_rule(QuantizedLookup& call, Draw& draw) {
  using enum lookup::Rule;
  static const auto of_any = rc::gen::element(IndexTooLarge, NegativeIndex, FloatInput);
  static const auto of_bags =
      with_chance(0.5, of_any,
                  rc::gen::element(TableRank, FloatOffsets, InputRank, MissingOffsets,
                                   OffsetsWith2DInput, OffsetsRank, FirstOffsetNotZero,
                                   LastOffsetTooLarge, NoClosingOffset, SampleWeightsShape));
  if (call.mapping && draw(chance(0.3))) {
    std::vector<double> rows = call.mapping->values();
    rows[call.lookup.input.index(0)] =
        draw(chance(0.5)) ? -2 : static_cast<double>(call.lookup.rows());
    call.mapping = call.mapping->with_layout(Layout::Contiguous).with_values(std::move(rows));
  } else if (call.is_packed() && draw(chance(0.1))) {
    call.lookup = with_columns(call.lookup, run_of(0, trailer_bytes(call.bits) - 1));
  } else {
    const lookup::Rule rule = draw(call.lookup.bagged() ? of_bags : of_any);
    if (rule == TableRank && call.mapping) return;
    call = with_indexed(call, draw(violating(as_indexed(call), rule)));
  }
}

/// Codes and groups in place of the floats.
void replace_with_groups(QuantizedLookup& call, const lookup::Recipe& recipe, Draw& draw) {
  static const auto group_size =
      rc::gen::element<std::int64_t>(2, 4, 8, 16, 16, 32, 32, 32, 64, 128);
  static const auto scales_dtype =
      rc::gen::element(DType::Float32, DType::Float32, DType::Float16, DType::BFloat16);
  const std::int64_t size = draw(group_size);
  const std::int64_t whole =
      std::max<std::int64_t>(call.lookup.columns() / size, draw(between(1, 3)));
  const std::int64_t each = draw(chance(0.9)) ? codes_per_byte(call.bits) : 1;
  const std::int64_t more = draw(chance(0.3)) ? draw(between(0, size - 1)) / each * each : 0;
  const std::int64_t widest = recipe.limit == Size::Small ? 128 : kUnbounded;
  const Shape shape = {call.lookup.rows(), std::min(whole * size + more, widest)};
  const lookup::Values kind = recipe.values;
  const auto codes = [&](const Shape& own) {
    const double lowest = lowest_code(call.bits);
    return Tensor(DType::Int8, own,
                  Fill{Pattern::Integers, lowest, -lowest - 1, draw(short_seed())});
  };
  call.lookup.weight = codes(shape);
  // One group for each row is a table with a scale for each channel.
  const std::int64_t used = draw(chance(0.15)) ? shape[1] : size;
  const Shape groups = {shape[0], (shape[1] + used - 1) / used};
  const bool precise = kind == lookup::Values::Precise || kind == lookup::Values::Extreme;
  const Fill scales{precise ? Pattern::Uniform : Pattern::Integers,
                    kind == lookup::Values::Negative ? -3.0 : 0.0, 4, draw(short_seed())};
  call.groups = {used, Tensor(draw(scales_dtype), groups, scales)};
  if (draw(chance(0.5))) call.groups->zero_points = codes(groups);
}

rc::Gen<Case> group_wise_case(lookup::OpName op, Size size) {
  const bool bagged = op == lookup::OpName::EmbeddingBag;
  const ChoiceSpace& space =
      (bagged ? embedding_bag::spec() : embedding::spec()).generator().choice_space();
  return compose([&space, op, size](Draw& draw) {
    const ChoiceSet choices = draw(space.any_choices(suitable_choices(space, false, draw)));
    lookup::Recipe recipe = draw(recipe_with(space, choices, op, size));
    // A row has at least one whole group.
    if (auto& large = recipe.large_axis) large->size = std::min<std::int64_t>(large->size, 4097);
    QuantizedLookup call{.lookup = draw(valid_lookup(recipe))};
    call.bits = draw(rc::gen::elementOf(kBitWidths));
    replace_with_groups(call, recipe, draw);
    if (auto& weights = call.lookup.sample_weights) weights = weights->with_dtype(DType::Float32);
    if (recipe.size_class == lookup::SizeClass::Small && draw(chance(0.06))) {
      const auto rule =
          draw(rc::gen::element(lookup::Rule::IndexTooLarge, lookup::Rule::NegativeIndex));
      call = with_indexed(call, draw(violating(as_indexed(call), rule)));
    }
    return call.to_case();
  });
}

}  // namespace

const CaseGenerator& group_wise_generator(lookup::OpName op) {
  const auto generator_of = [](lookup::OpName own, std::string_view name) {
    Features known;
    known.set(feature::kOp, *find_name(name, feature::kOp.values));
    known.set(feature::kPackedBy, PackedBy::Groups);
    return make_case_generator(std::bind_front(group_wise_case, own), 0.5, known);
  };
  static const auto of_lookups = generator_of(lookup::OpName::Embedding, "quantized_embedding");
  static const auto of_bags = generator_of(lookup::OpName::EmbeddingBag, "quantized_embedding_bag");
  return op == lookup::OpName::Embedding ? *of_lookups : *of_bags;
}

rc::Gen<Case> any_case(lookup::OpName op, Size size) {
  const bool bagged = op == lookup::OpName::EmbeddingBag;
  const ChoiceSpace& space =
      (bagged ? embedding_bag::spec() : embedding::spec()).generator().choice_space();
  return compose([&space, op, size, bagged](Draw& draw) {
    const bool module = draw(chance(0.3));
    const ChoiceSet choices = draw(space.any_choices(suitable_choices(space, module, draw)));
    const lookup::Recipe recipe = draw(recipe_with(space, choices, op, size));
    QuantizedLookup call{.lookup = draw(valid_lookup(recipe)), .module = module};
    call.bits = kBitWidths.at(draw(between(0, module ? 1 : 2)));
    call.reload = module && draw(chance(0.4));

    const bool packed = !module && draw(chance(bagged ? 0.75 : 0.35));
    if (packed || draw(chance(0.9))) call.lookup = with_whole_bytes(call.lookup, call.bits);
    if (packed) replace_with_bytes(call, recipe.values, draw);
    call.optimized_qparams = !packed && !module && call.bits < 8 &&
                             recipe.size_class == lookup::SizeClass::Small && draw(chance(0.2));
    if (auto& weights = call.lookup.sample_weights; weights && draw(chance(0.8))) {
      weights = weights->with_dtype(DType::Float32);
    }
    if (bagged && recipe.mode == lookup::Mode::Sum && !call.lookup.padding_idx &&
        !recipe.max_norm && draw(chance(0.3))) {
      prune(call, draw);
    }
    if (recipe.size_class <= lookup::SizeClass::Small && draw(chance(0.08)))
      break_a_rule(call, draw);
    return call.to_case();
  });
}

}  // namespace bagcheck::quantized
