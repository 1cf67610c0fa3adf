#include "generate/indices.hpp"

#include <algorithm>
#include <bit>

#include "generate/draw.hpp"
#include "support/split_mix.hpp"

namespace bagcheck {
namespace {

std::int64_t without_highest_bit(std::int64_t row) {
  return row - static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(row)));
}

rc::Gen<Shape> few_rows(const IndexSpec& spec) {
  return compose([spec](Draw& draw) {
    const std::int64_t top = spec.top_row();
    Shape rows = {top};
    if (spec.padding && draw(chance(0.9))) rows.push_back(*spec.padding);
    if (spec.rows > 8) rows.push_back(draw(between(top - 3, top - 1)));
    if (spec.rows > 32) rows.push_back(without_highest_bit(top));
    const auto any_row = between(0, spec.rows - 1);
    for (auto more = draw(between(2, 5)); more > 0; --more) rows.push_back(draw(any_row));
    return rows;
  });
}

rc::Gen<Fill> spread_fill(const IndexSpec& spec, const SpreadOptions& options) {
  const auto low = static_cast<double>(options.first_row);
  const Pattern random = options.skewed ? Pattern::Skewed : Pattern::Integers;
  const auto high = static_cast<double>(spec.top_row() - 1);
  return with_chance(spec.rows >= spec.count && !options.skewed ? 0.5 : 0,
                     rc::gen::just(Fill{Pattern::Arange, low, high}),
                     rc::gen::map(short_seed(), [random, low, high](std::uint64_t seed) {
                       return Fill{random, low, high, seed};
                     }));
}

void insert_run(const IndexSpec& spec, Draw& draw, std::vector<double>& indices) {
  const std::int64_t length = draw(between(2, std::min<std::int64_t>(spec.count / 2, 160)));
  const auto first = indices.begin() + draw(between(0, spec.count - length - 1));
  std::fill_n(first, length, spec.padding ? static_cast<double>(*spec.padding) : *first);
}

}  // namespace

std::int64_t IndexSpec::top_row() const {
  return std::max<std::int64_t>(rows - (padding == rows - 1 ? 2 : 1), 0);
}

rc::Gen<Indices> indices_of_few_rows(const IndexSpec& spec, TopRow top_row) {
  return compose([spec, top_row](Draw& draw) {
    const Shape rows = draw(few_rows(spec));
    std::vector<double> indices(static_cast<std::size_t>(spec.count));
    SplitMix random(draw(short_seed()));
    for (double& index : indices) index = static_cast<double>(random.pick(rows));
    if (top_row == TopRow::Certain && spec.count > 2 && draw(chance(0.5))) {
      // A sort or a hash on too few bits leaves these in this order.
      const auto first = indices.begin() + draw(between(0, spec.count - 3));
      first[0] = first[2] = static_cast<double>(spec.top_row());
      first[1] = static_cast<double>(without_highest_bit(spec.top_row()));
    } else if (top_row == TopRow::Certain) {
      indices[draw(between(0, spec.count - 1))] = static_cast<double>(spec.top_row());
    }
    if (draw(chance(0.1))) std::ranges::sort(indices);
    return Indices{std::move(indices)};
  });
}

rc::Gen<Indices> spread_indices(const IndexSpec& spec, const SpreadOptions& options) {
  return compose([spec, options](Draw& draw) {
    const Fill fill = draw(spread_fill(spec, options));
    std::vector<double> indices = expand(fill, spec.count, DType::Int64);
    // A repeat of its neighbour leaves ascending indices sorted, and nearly a slice.
    const std::int64_t repeated = draw(between(1, spec.count - 2));
    indices[repeated] = draw(chance(0.5)) ? indices[repeated - 1] : indices.front();
    if (options.runs && draw(chance(0.4))) insert_run(spec, draw, indices);
    for (int use = 0; use < 3 && spec.padding; ++use) {
      indices[draw(between(0, spec.count - 1))] = static_cast<double>(*spec.padding);
    }
    indices[options.top_position.value_or(spec.count - 1)] = static_cast<double>(spec.top_row());
    return Indices{std::move(indices), fill};
  });
}

rc::Gen<Indices> indices_with_hot_row(const IndexSpec& spec, std::int64_t uses) {
  return compose([spec, uses](Draw& draw) {
    std::int64_t hot = draw(between(0, spec.rows - 2));
    if (hot == spec.padding) ++hot;
    std::vector<double> indices(static_cast<std::size_t>(spec.count), static_cast<double>(hot));
    const auto other_row = rc::gen::map(
        between(1, spec.rows - 1), [&](std::int64_t step) { return (hot + step) % spec.rows; });
    for (std::int64_t others = spec.count - uses, position = 0; others > 0; --others) {
      const std::int64_t row = spec.padding && others % 2 == 0 ? *spec.padding : draw(other_row);
      position = draw(between(position, spec.count - 1 - others));
      indices[position++] = static_cast<double>(row);
    }
    return Indices{std::move(indices)};
  });
}

rc::Gen<Tensor> index_tensor(DType dtype, const Shape& shape, std::int64_t rows) {
  const IndexSpec spec{element_count(shape), rows};
  return rc::gen::map(spec.count > kFewIndices && rows > 2
                          ? spread_indices(spec, {})
                          : indices_of_few_rows(spec, TopRow::Likely),
                      [dtype, shape](Indices indices) {
                        return Tensor(dtype, shape, std::move(indices.values), indices.origin);
                      });
}

}  // namespace bagcheck
