#include "generate/values.hpp"

#include <algorithm>

#include "generate/draw.hpp"
#include "ops/lookup/generator/valid_lookup.hpp"
#include "ops/lookup/oracle/renorm.hpp"
#include "support/split_mix.hpp"

// Values such that no sum has more non-zero terms than the dtype can tell apart. Long sums are
// thinned with zeros, and the ends, where kernels lose terms, are then filled in again.
namespace bagcheck::lookup {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// A floating tensor whose values can still be changed.
struct TensorDraft {
  TensorDraft(const Fill& fill, const Shape& shape, DType dtype)
      : fill(fill), shape(shape), dtype(dtype), values(expand(fill, element_count(shape), dtype)) {}

  std::span<double> row(std::int64_t index) {
    return std::span(values).subspan(static_cast<std::size_t>(index * shape.back()),
                                     static_cast<std::size_t>(shape.back()));
  }
  Tensor finish() && { return {dtype, shape, std::move(values), fill}; }

  Fill fill;
  Shape shape;
  DType dtype;
  std::vector<double> values;
};

/// How the input reads the table.
struct TableReads {
  TableReads(const Lookup& lookup, const BagLayout& bags, std::int64_t rows)
      : input(lookup.input), uses(static_cast<std::size_t>(rows)) {
    for (const double index : input.values()) ++uses[static_cast<std::size_t>(index)];
    if (lookup.padding_idx) padding = (*lookup.padding_idx + rows) % rows;
    if (input.count() > 0) {
      const std::int64_t bag = bags.longest();
      longest_bag = bags.length_of(bag);
      ends = {0, bags.bounds[bag], input.count() - 1, bags.bounds[bag + 1] - 1};
    }
  }

  const Tensor& input;
  /// Of each row.
  std::vector<std::int64_t> uses;
  std::optional<std::int64_t> padding;
  std::int64_t longest_bag = 1;
  /// The positions at the ends of the input and, last, of the longest bag.
  Shape ends;
};

enum class Operand { None, Table, GradOutput, SampleWeights };

/// One operand of a larger case gets whole numbers that the next narrower type cannot hold. Its
/// sums stay exact, and show narrow arithmetic on the paths that only larger cases take.
rc::Gen<Operand> wide_operand(const Recipe& recipe) {
  return rc::gen::element(Operand::Table, Operand::GradOutput,
                          recipe.sample_weights ? Operand::SampleWeights : Operand::None);
}

void set_range(Fill& fill, double low, double high) {
  fill.low = low;
  fill.high = high;
}

void widen(DType dtype, std::int64_t terms, Fill& fill) {
  if (dtype == DType::Float64) set_range(fill, -0x1p27, 0x1p27);
  if (dtype == DType::Float32 && terms <= 128) set_range(fill, -0x1p13, 0x1p13);
}

rc::Gen<Fill> base_fill(const Recipe& recipe, std::int64_t terms) {
  const bool rounds = recipe.values == Values::Precise || recipe.values == Values::Extreme ||
                      recipe.mode == Mode::Mean || recipe.scale_grad_by_freq || recipe.max_norm;
  auto whole = summable_fill(recipe.dtype, terms, rounds ? SumKind::Rounded : SumKind::Exact);
  if (recipe.values != Values::Precise) return whole;
  return rc::gen::map(whole, [](const Fill& fill) {
    return Fill{Pattern::Uniform, -2, 2, fill.seed, fill.density};
  });
}

/// Mostly very large, and else very small.
rc::Gen<double> extreme_table_scale(DType dtype) {
  const auto exponent = dtype == DType::Float16 ? rc::gen::element<std::int64_t>(7, 9)
                                                : exactly(dtype == DType::Float64 ? 200 : 70);
  return rc::gen::apply(
      [](std::int64_t reach, bool large) {
        return std::ldexp(1, static_cast<int>(large ? reach : -reach));
      },
      exponent, chance(0.7));
}

/// Mostly tiny, as real gradients are. Its products with the table still fit the dtype.
rc::Gen<double> extreme_gradient_scale(DType dtype) {
  const int reach = dtype == DType::Float64 ? 160 : dtype == DType::Float16 ? 4 : 36;
  return rc::gen::weightedElement<double>({{7, std::ldexp(1, -reach)}, {3, std::ldexp(1, reach)}});
}

rc::Gen<Fill> table_fill(const Recipe& recipe, std::int64_t terms, Operand wide) {
  return compose([&recipe, terms, wide](Draw& draw) {
    Fill fill = draw(base_fill(recipe, terms));
    if (recipe.mode == Mode::Max && fill.pattern == Pattern::Integers && !recipe.max_norm) {
      // Distinct values, as a tie leaves the gradient open.
      const double size = byte_size(recipe.dtype) == 2 ? 120 : 999;
      set_range(fill, -size, size);
    }
    if (wide == Operand::Table) widen(recipe.dtype, terms, fill);
    if (recipe.values == Values::Negative) fill.high = fill.density < 1 ? -1 : -2;
    if (recipe.values == Values::Tied) set_range(fill, -1, 1);
    if (recipe.values == Values::Tied && recipe.mode == Mode::Max && draw(chance(0.5))) {
      // Near ties, which a comparison in a narrower type takes for ties.
      const double middle = draw(rc::gen::element(1.5, -1.5));
      const double spread = 64 * format_of(recipe.dtype).unit_roundoff;
      fill.pattern = Pattern::Uniform;
      set_range(fill, middle - spread, middle + spread);
    }
    if (recipe.values == Values::Extreme) {
      const double scale = draw(extreme_table_scale(recipe.dtype));
      fill.pattern = Pattern::Uniform;
      set_range(fill, -2 * scale, draw(rc::gen::element(-scale, 2 * scale)));
    }
    return fill;
  });
}

/// The first and the last column: in a wide row that is itself a long sum, they are its ends.
void fill_in_ends(const Recipe& recipe, std::int64_t row, TensorDraft& draft) {
  const std::span<double> values = draft.row(row);
  if ((draft.fill.density == 1 && !recipe.large_axis) || values.empty()) return;
  if (values.front() == 0) values.front() = draft.fill.low;
  if (values.back() == 0) values.back() = draft.fill.low;
}

void put_maximum_last(const TableReads& reads, TensorDraft& table) {
  const double top = table.fill.high;
  table.row(reads.input.index(reads.ends.back())).front() = top < 0 ? top / 2 : top * 1.25;
}

/// Only where a copy must keep it, and in the dtype where it is an everyday number.
void plant_subnormal(const Recipe& recipe, const TableReads& reads, TensorDraft& table) {
  if (recipe.bagged() || recipe.max_norm || recipe.dtype != DType::Float16) return;
  const std::span<double> row = table.row(reads.input.index(0));
  // In the body of a vector loop, and in its remainder.
  row.front() = row[row.size() / 2] = row.back() = format_of(recipe.dtype).smallest_normal / 8;
}

void poison_unread_rows(const Recipe& recipe, const TableReads& reads, std::uint64_t seed,
                        TensorDraft& table) {
  SplitMix random(seed);
  const std::vector<std::int64_t>& uses = reads.uses;
  const std::int64_t rows = table.shape[0];
  for (std::int64_t row = 0; row < rows; ++row) {
    // max_norm reads the padding row, and so does `embedding`.
    const bool skipped = row == reads.padding && recipe.bagged() && !recipe.max_norm;
    // In a large table, the rows that a clamp, a mask or an error of one would read.
    const bool exposed = row < 64 || row == rows - 1 ||
                         (reads.input.count() < 64 && uses[row - 1] + uses[row + 1] > 0);
    if (skipped || (uses[row] == 0 && exposed)) {
      // Of a wide row only the ends, so that a file can still hold the table as a fill.
      const std::span<double> values = table.row(row);
      const std::size_t end = std::min<std::size_t>(values.size(), 64);
      const double poison = random.pick({kNan, kNan, kInfinity, -kInfinity});
      for (const auto part : {values.first(end), values.last(end)}) std::ranges::fill(part, poison);
    }
  }
}

/// In one column of rows that are read.
void plant_special_value(double special, const Tensor& input, Draw& draw, TensorDraft& table) {
  const std::int64_t rows = table.shape[0];
  const std::int64_t last = table.shape[1] - 1;
  const std::int64_t column = draw(rc::gen::oneOf(exactly(last), between(0, last)));
  // A whole column of a small table, so that a bag has nothing else to pick from.
  if (rows <= 8 && draw(chance(0.3))) {
    for (std::int64_t row = 0; row < rows; ++row) table.row(row)[column] = special;
  }
  for (int count = 0; count < 2; ++count) {
    table.row(input.index(draw(between(0, input.count() - 1))))[column] = special;
  }
}

rc::Gen<Tensor> table_tensor(const Recipe& recipe, const TableReads& reads, const Shape& shape,
                             Operand wide) {
  return compose([&recipe, &reads, &shape, wide](Draw& draw) {
    const bool sums_columns = recipe.max_norm || recipe.grads >= Grads::SampleWeights;
    const std::int64_t terms =
        std::max(recipe.mode == Mode::Max ? 1 : reads.longest_bag, sums_columns ? shape[1] : 1);
    TensorDraft table(draw(table_fill(recipe, terms, wide)), shape, recipe.dtype);
    if (table.values.empty()) return std::move(table).finish();
    for (const std::int64_t end : reads.ends) fill_in_ends(recipe, reads.input.index(end), table);
    if (recipe.mode == Mode::Max && reads.longest_bag > 8) put_maximum_last(reads, table);
    if (recipe.values == Values::Poisoned) {
      poison_unread_rows(recipe, reads, draw(short_seed()), table);
    }
    if (recipe.values == Values::NonFinite) {
      plant_special_value(draw(non_finite_value()), reads.input, draw, table);
    }
    if (recipe.values == Values::SignedZeros) {
      plant_subnormal(recipe, reads, table);
      plant_special_value(-0.0, reads.input, draw, table);
    }
    return std::move(table).finish();
  });
}

rc::Gen<Tensor> sample_weights_tensor(const Recipe& recipe, const TableReads& reads, Operand wide) {
  return rc::gen::map(base_fill(recipe, 1), [&recipe, &reads, wide](Fill fill) {
    if (fill.pattern == Pattern::Integers) set_range(fill, -2, 3);
    if (wide == Operand::SampleWeights) widen(recipe.dtype, reads.longest_bag, fill);
    TensorDraft weights(fill, reads.input.shape(), recipe.dtype);
    for (const std::int64_t end : reads.ends) {
      if (weights.values[end] == 0) weights.values[end] = 2;
    }
    return std::move(weights).finish();
  });
}

rc::Gen<Tensor> grad_output_tensor(const Recipe& recipe, const TableReads& reads,
                                   const BagLayout& bags, const Shape& shape, Operand wide) {
  return compose([&recipe, &reads, &bags, &shape, wide](Draw& draw) {
    const std::int64_t terms = std::ranges::max(reads.uses);
    Fill fill = draw(base_fill(recipe, terms));
    if (wide == Operand::GradOutput) widen(recipe.dtype, terms, fill);
    if (recipe.values == Values::Extreme && draw(chance(0.75))) {
      const double scale = draw(extreme_gradient_scale(recipe.dtype));
      fill.pattern = Pattern::Uniform;
      set_range(fill, -scale, scale);
    }
    TensorDraft gradient(fill, shape, recipe.dtype);
    if (recipe.masked_outputs) {
      SplitMix random(draw(short_seed()));
      for (std::int64_t row = 0; row + 1 < bags.count(); ++row) {
        if (random.chance(0.3)) std::ranges::fill(gradient.row(row), 0);
      }
    }
    for (const std::int64_t end : reads.ends) {
      const auto bag = std::ranges::upper_bound(bags.bounds, end) - 1;
      fill_in_ends(recipe, bag - bags.bounds.begin(), gradient);
    }
    // Loss scaling needs an overflow to reach its rows, and no others. Where a kernel may multiply
    // it by a zero, nothing is certain.
    if (recipe.values == Values::NonFinite && recipe.mode != Mode::Max && !recipe.sample_weights &&
        !reads.padding && !gradient.values.empty()) {
      const std::int64_t flat = draw(between(0, std::ssize(gradient.values) - 1));
      gradient.values[flat] = draw(non_finite_value());
    }
    return std::move(gradient).finish();
  });
}

rc::Gen<double> norm_type_value(NormType type) {
  if (type == NormType::Other) return rc::gen::element(0.5, 1.5, 3.0);
  return rc::gen::just(type == NormType::Two ? 2 : type == NormType::One ? 1 : kInfinity);
}

/// Below the norm of one row that is read, so that some rows are rescaled and others are not.
rc::Gen<double> max_norm_value(const Lookup& lookup) {
  if (lookup.input.count() == 0) return rc::gen::just(1.0);
  return rc::gen::mapcat(between(0, lookup.input.count() - 1), [&lookup](std::int64_t position) {
    const auto columns = static_cast<std::size_t>(lookup.columns());
    const double norm = norm_of(
        std::span(lookup.weight.values()).subspan(lookup.input.index(position) * columns, columns),
        lookup.norm_type);
    const double below = std::max(std::round(norm * 3) / 4, 0.25);
    // Only a norm strictly above the limit is rescaled.
    const bool whole = norm > 0 && std::trunc(norm) == norm;
    return with_chance(whole ? 0.3 : 0, rc::gen::just(norm),
                       rc::gen::weightedElement<double>({{3, below}, {1, below + 0.1}}));
  });
}

}  // namespace

void draw_values(const Recipe& recipe, const BagLayout& bags, const Shape& table_shape, Draw& draw,
                 Lookup& lookup) {
  const TableReads reads(lookup, bags, table_shape[0]);
  const bool widens = (recipe.large_axis || recipe.medium) && recipe.values == Values::Integers;
  const Operand wide = widens ? draw(wide_operand(recipe)) : Operand::None;
  lookup.weight = draw(table_tensor(recipe, reads, table_shape, wide))
                      .with_grad(recipe.grads == Grads::Weight || recipe.grads == Grads::Both);
  if (recipe.sample_weights) {
    lookup.sample_weights = draw(sample_weights_tensor(recipe, reads, wide))
                                .with_grad(recipe.grads >= Grads::SampleWeights);
  }
  if (lookup.backward()) {
    const Shape shape = output_shape(lookup);
    lookup.grad_output = draw(grad_output_tensor(recipe, reads, bags, shape, wide));
  }
  if (recipe.max_norm) {
    lookup.norm_type = draw(norm_type_value(recipe.norm_type));
    lookup.max_norm = draw(max_norm_value(lookup));
  }
}

}  // namespace bagcheck::lookup
