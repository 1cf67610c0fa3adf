#include <algorithm>
#include <numeric>

#include "ops/lookup/generator/build.hpp"
#include "ops/lookup/oracle/renorm.hpp"

namespace bagcheck::lookup {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// The values of one floating tensor while they are being made.
struct Grid {
  Grid(const Fill& fill, const Shape& shape, DType dtype)
      : fill(fill), shape(shape), values(expand(fill, element_count(shape), dtype)) {}

  std::span<double> row(std::int64_t index) {
    return std::span(values).subspan(static_cast<std::size_t>(index * shape.back()),
                                     static_cast<std::size_t>(shape.back()));
  }
  Tensor finish(DType dtype) && { return {dtype, shape, std::move(values), fill}; }

  Fill fill;
  Shape shape;
  std::vector<double> values;
};

/// Picks values such that no sum has more non-zero terms than the dtype can tell apart. Long sums
/// are thinned with zeros, and the ends, where kernels lose terms, are then filled in again.
class ValueBuilder {
 public:
  ValueBuilder(const Recipe& recipe, const Skeleton& skeleton, const Shape& table_shape,
               SplitMix& random, const Lookup& lookup)
      : recipe_(recipe),
        skeleton_(skeleton),
        table_shape_(table_shape),
        random_(random),
        input_(lookup.input),
        uses_(static_cast<std::size_t>(table_shape[0])) {
    for (const double index : input_.values()) ++uses_[static_cast<std::size_t>(index)];
    if (lookup.padding_idx) padding_ = (*lookup.padding_idx + table_shape[0]) % table_shape[0];
    if (recipe.extent || recipe.proportions) {
      lengthened_ = random.pick({Operand::Table, Operand::Upstream,
                                 recipe.sample_weights ? Operand::SampleWeights : Operand::None});
    }
    if (input_.count() > 0) {
      const std::int64_t bag = skeleton.longest_bag();
      longest_ = skeleton.length_of(bag);
      ends_ = {0, skeleton.bounds[bag], input_.count() - 1, skeleton.bounds[bag + 1] - 1};
    }
  }

  Tensor table() {
    const bool sums_columns = recipe_.max_norm || recipe_.grads >= Grads::SampleWeights;
    const std::int64_t terms =
        std::max(recipe_.mode == Mode::Max ? 1 : longest_, sums_columns ? table_shape_[1] : 1);
    Grid table(table_fill(terms), table_shape_, recipe_.dtype);
    if (!table.values.empty()) {
      for (const std::int64_t position : ends_) fill_in(table, input_.index(position));
      if (recipe_.mode == Mode::Max && longest_ > 8) put_maximum_last(table);
      if (recipe_.values == Values::Poisoned) poison_unread_rows(table);
      if (recipe_.values == Values::NonFinite) scatter(table, {kInfinity, -kInfinity, kNan});
      if (recipe_.values == Values::SignedZeros) {
        plant_subnormal(table);
        scatter(table, {-0.0});
      }
    }
    return std::move(table).finish(recipe_.dtype);
  }

  Tensor upstream(const Shape& shape) {
    Grid upstream(upstream_fill(), shape, recipe_.dtype);
    for (const std::int64_t position : ends_) {
      const auto bag = std::ranges::upper_bound(skeleton_.bounds, position) - 1;
      fill_in(upstream, bag - skeleton_.bounds.begin());
    }
    if (overflows_upstream() && !upstream.values.empty()) {
      upstream.values[random_.between(0, std::ssize(upstream.values) - 1)] =
          random_.pick({kInfinity, -kInfinity, kNan});
    }
    return std::move(upstream).finish(recipe_.dtype);
  }

  Tensor sample_weights() {
    Fill fill = plain_fill(1);
    if (fill.pattern == Pattern::Integers) std::tie(fill.low, fill.high) = std::pair(-2, 3);
    lengthen(Operand::SampleWeights, longest_, fill);
    Grid weights(fill, input_.shape(), recipe_.dtype);
    for (const std::int64_t position : ends_) {
      if (weights.values[position] == 0) weights.values[position] = 2;
    }
    return std::move(weights).finish(recipe_.dtype);
  }

 private:
  enum class Operand { None, Table, Upstream, SampleWeights };

  /// Loss scaling needs such a gradient to reach its rows, and no others. Where a kernel may
  /// multiply it by a zero, nothing is certain.
  bool overflows_upstream() const {
    return recipe_.values == Values::NonFinite && recipe_.mode != Mode::Max &&
           !recipe_.sample_weights && padding_ < 0;
  }

  bool inexact() const {
    return recipe_.values == Values::Precise || recipe_.values == Values::Extreme ||
           recipe_.mode == Mode::Mean || recipe_.scale_grad_by_freq || recipe_.max_norm;
  }

  /// A lost term shows in an exact sum of up to 2^precision units, but in a bounded one only while
  /// the bound, which grows with the square of the count, stays below one term.
  double term_budget() const {
    const double units = 1 / format_of(recipe_.dtype).unit_roundoff;
    return inexact() ? std::sqrt(units) / 3 : units / 10;
  }

  Fill plain_fill(std::int64_t terms) {
    const double density =
        std::min(1.0, term_budget() / static_cast<double>(std::max<std::int64_t>(terms, 1)));
    const double size = static_cast<double>(terms) * 4 > term_budget() ? 3 : 8;
    // Short sums lose more by zeros than they gain in tightness.
    const double kept = terms <= 12 ? 1 : std::ceil(density * 0x1p20) * 0x1p-20;
    if (recipe_.values == Values::Precise) {
      return {Pattern::Uniform, -2, 2, random_.next() >> 40, kept};
    }
    return {Pattern::Integers, -size, size, random_.next() >> 40, kept};
  }

  /// Gives one operand of a larger case whole numbers that the next narrower type cannot hold. Its
  /// sums stay exact, and show narrow arithmetic on the paths that only larger cases take.
  void lengthen(Operand operand, std::int64_t terms, Fill& fill) const {
    if (operand != lengthened_ || recipe_.values != Values::Integers) return;
    if (recipe_.dtype == DType::Float64 || (recipe_.dtype == DType::Float32 && terms <= 128)) {
      fill.high = recipe_.dtype == DType::Float64 ? 0x1p27 : 0x1p13;
      fill.low = -fill.high;
    }
  }

  Fill upstream_fill() {
    const std::int64_t terms = std::ranges::max(uses_);
    Fill fill = plain_fill(terms);
    lengthen(Operand::Upstream, terms, fill);
    if (recipe_.values == Values::Extreme && random_.chance(0.75)) {
      // Mostly tiny, as real gradients are; its products with the table still fit the dtype.
      const int reach = recipe_.dtype == DType::Float64   ? 160
                        : recipe_.dtype == DType::Float16 ? 4
                                                          : 36;
      fill.pattern = Pattern::Uniform;
      fill.high = std::ldexp(1, random_.chance(0.7) ? -reach : reach);
      fill.low = -fill.high;
    }
    return fill;
  }

  Fill table_fill(std::int64_t terms) {
    Fill fill = plain_fill(terms);
    const bool sparse_columns = fill.density < 1;
    if (recipe_.mode == Mode::Max && fill.pattern == Pattern::Integers && !recipe_.max_norm) {
      // Distinct values, as a tie leaves the gradient open.
      fill.high = byte_size(recipe_.dtype) == 2 ? 120 : 999;
      fill.low = -fill.high;
    }
    lengthen(Operand::Table, terms, fill);
    if (recipe_.values == Values::Negative) fill.high = sparse_columns ? -1 : -2;
    if (recipe_.values == Values::Tied) std::tie(fill.low, fill.high) = std::pair(-1, 1);
    if (recipe_.values == Values::Extreme) {
      const int reach = recipe_.dtype == DType::Float64   ? 200
                        : recipe_.dtype == DType::Float16 ? random_.pick({7, 9})
                                                          : 70;
      const double scale = std::ldexp(1, random_.chance(0.7) ? reach : -reach);
      fill.pattern = Pattern::Uniform;
      fill.low = -2 * scale;
      fill.high = random_.chance(0.5) ? -scale : 2 * scale;
    }
    return fill;
  }

  /// The first and the last column: in a wide row that is itself a long sum, they are its ends.
  void fill_in(Grid& canvas, std::int64_t row) const {
    const std::span<double> values = canvas.row(row);
    if ((canvas.fill.density == 1 && !recipe_.extent) || values.empty()) return;
    if (values.front() == 0) values.front() = canvas.fill.low;
    if (values.back() == 0) values.back() = canvas.fill.low;
  }

  void put_maximum_last(Grid& table) const {
    const double top = table.fill.high;
    table.row(input_.index(ends_.back())).front() = top < 0 ? top / 2 : top * 1.25;
  }

  /// Only where a copy must keep it, and in the dtype where it is an everyday number.
  void plant_subnormal(Grid& table) const {
    if (recipe_.bagged() || recipe_.max_norm || recipe_.dtype != DType::Float16) return;
    table.row(input_.index(0)).front() = format_of(recipe_.dtype).smallest_normal / 8;
  }

  void poison_unread_rows(Grid& table) {
    const std::int64_t rows = table_shape_[0];
    for (std::int64_t row = 0; row < rows; ++row) {
      // max_norm reads the padding row, and so does `embedding`.
      const bool skipped = row == padding_ && recipe_.bagged() && !recipe_.max_norm;
      // In a large table, the rows that a clamp, a mask or an error of one would read.
      const bool exposed = row < 64 || row == rows - 1 ||
                           (input_.count() < 64 && uses_[row - 1] + uses_[row + 1] > 0);
      if (skipped || (uses_[row] == 0 && exposed)) {
        // Of a wide row only the ends, so that a file can still hold the table as a recipe.
        const std::span<double> values = table.row(row);
        const std::size_t end = std::min<std::size_t>(values.size(), 64);
        const double poison = random_.pick({kNan, kNan, kInfinity, -kInfinity});
        for (const auto part : {values.first(end), values.last(end)}) {
          std::ranges::fill(part, poison);
        }
      }
    }
  }

  void scatter(Grid& table, std::initializer_list<double> specials) {
    const double special = random_.pick(specials);
    const std::int64_t column =
        random_.pick({table_shape_[1] - 1, random_.between(0, table_shape_[1] - 1)});
    // A whole column of a small table, so that a bag has nothing else to pick from.
    if (table_shape_[0] <= 8 && random_.chance(0.3)) {
      for (std::int64_t row = 0; row < table_shape_[0]; ++row) table.row(row)[column] = special;
    }
    for (int count = 0; count < 2; ++count) {
      table.row(input_.index(random_.between(0, input_.count() - 1)))[column] = special;
    }
  }

  const Recipe& recipe_;
  const Skeleton& skeleton_;
  const Shape& table_shape_;
  SplitMix& random_;
  const Tensor& input_;
  std::vector<std::int64_t> uses_;
  std::int64_t padding_ = -1;
  std::int64_t longest_ = 1;
  Operand lengthened_ = Operand::None;
  /// The positions at the ends of the input and, last, of the longest bag.
  Shape ends_;
};

double pick_norm_type(NormType type, SplitMix& random) {
  if (type == NormType::Other) return random.pick({0.5, 1.5, 3.0});
  return type == NormType::Two ? 2 : type == NormType::One ? 1 : kInfinity;
}

/// Below the norm of one row that is read, so that some rows are rescaled and others are not.
double pick_max_norm(const Lookup& lookup, SplitMix& random) {
  if (lookup.input.count() == 0) return 1;
  const std::int64_t row = lookup.input.index(random.between(0, lookup.input.count() - 1));
  const auto columns = static_cast<std::size_t>(lookup.columns());
  const double norm =
      norm_of(std::span(lookup.weight.values()).subspan(row * columns, columns), lookup.norm_type);
  // Only a norm strictly above the limit is rescaled.
  if (norm > 0 && std::trunc(norm) == norm && random.chance(0.3)) return norm;
  const double limit = std::max(std::round(norm * 3) / 4, 0.25);
  return random.chance(0.25) ? limit + 0.1 : limit;
}

}  // namespace

void build_values(const Recipe& recipe, const Skeleton& skeleton, const Shape& table_shape,
                  SplitMix& random, Lookup& lookup) {
  ValueBuilder builder(recipe, skeleton, table_shape, random, lookup);
  lookup.weight =
      builder.table().with_grad(recipe.grads == Grads::Weight || recipe.grads == Grads::Both);
  if (recipe.sample_weights) {
    lookup.sample_weights =
        builder.sample_weights().with_grad(recipe.grads >= Grads::SampleWeights);
  }
  if (lookup.backward()) lookup.grad_output = builder.upstream(output_shape(lookup));
  if (recipe.max_norm) {
    lookup.norm_type = pick_norm_type(recipe.norm_type, random);
    lookup.max_norm = pick_max_norm(lookup, random);
  }
}

}  // namespace bagcheck::lookup
