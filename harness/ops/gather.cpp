#include "ops/gather.hpp"

#include <algorithm>
#include <bit>
#include <span>

namespace bagcheck {
namespace {

using GatherTerms = std::span<const GatherTerm>;

/// Calls `visit(terms)` for each run of terms that share the member.
template <typename Visit>
void for_each_run(GatherTerms terms, std::int64_t GatherTerm::* member, Visit visit) {
  for (auto first = terms.begin(); first != terms.end();) {
    const auto end = std::find_if(first, terms.end(), [&](const GatherTerm& each) {
      return each.*member != (*first).*member;
    });
    visit(GatherTerms(std::exchange(first, end), end));
  }
}

void divide_by(GatherTerms terms, std::int64_t GatherTerm::* count, TermModel& model) {
  const auto is_exact = [](std::int64_t each) {
    return std::has_single_bit(static_cast<std::uint64_t>(each));
  };
  model.divide(std::ranges::max(terms, {}, count).*count,
               std::ranges::all_of(terms, is_exact, count));
}

double largest_row_error(GatherTerms terms) {
  return std::ranges::max(terms, {}, &GatherTerm::row_error).row_error;
}

/// The sums of the columns, each term's row being scaled by its factor.
template <typename Row, typename Factor>
void sum_rows(GatherTerms terms, const Factors& factors, Row row, Factor factor,
              std::vector<Sum>& sums) {
  sums.assign(static_cast<std::size_t>(terms.front().columns), Sum());
  for (const GatherTerm& term : terms) {
    const double scale = factor(term);
    for (std::int64_t flat = term.*row; Sum& sum : sums) sum.add(scale * factors[flat++]);
  }
}

}  // namespace

double largest_finite(const std::optional<Tensor>& tensor) {
  if (!tensor) return 1;
  double largest = 0;
  for (const double value : tensor->values()) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

Factors Factors::of(const std::optional<Tensor>& tensor) {
  return tensor ? Factors{tensor->values().data(), quantum_of(tensor->values())} : Factors();
}

void Gather::sum_output(OracleTensor& output, const Arithmetic& arithmetic, TermModel model) const {
  model.quantum = table.quantum;
  if (weight_quantum) model.multiply(*weight_quantum);
  std::vector<Sum> sums;
  for_each_run(terms, &GatherTerm::target, [&](GatherTerms bag) {
    TermModel own = model;
    own.inherited_error = largest_row_error(bag);
    divide_by(bag.first(1), &GatherTerm::divisor, own);
    sum_rows(
        bag, table, &GatherTerm::source, [](const GatherTerm& term) { return term.weight; }, sums);
    for (auto flat = static_cast<std::size_t>(bag.front().target); const Sum& sum : sums) {
      output.set(flat++, {sum.value / own.divisor, sum.magnitude / own.divisor, sum.terms}, own,
                 arithmetic);
    }
  });
}

void Gather::add_table_gradient(OracleTensor& result, const Arithmetic& arithmetic, TermModel model,
                                double scale) const {
  model.quantum *= upstream.quantum;
  if (weight_quantum) model.multiply(*weight_quantum);
  std::vector<GatherTerm> by_row = terms;
  std::ranges::stable_sort(by_row, {}, &GatherTerm::source);
  const auto factor = [&](const GatherTerm& term) {
    return scale * term.weight / static_cast<double>(term.divisor * term.frequency);
  };
  std::vector<Sum> sums;
  for_each_run(by_row, &GatherTerm::source, [&](GatherTerms uses) {
    TermModel own = model;
    divide_by(uses, &GatherTerm::divisor, own);
    divide_by(uses, &GatherTerm::frequency, own);
    sum_rows(uses, upstream, &GatherTerm::target, factor, sums);
    for (auto flat = static_cast<std::size_t>(uses.front().source); const Sum& once : sums) {
      Sum sum = once.times(passes);
      TermModel of_element = own;
      if (const double held = result.values[flat]; held != 0) {
        sum.add(held);
        of_element.quantum = std::min(own.quantum, table.quantum);
      }
      if (once.terms > 0) result.set(flat, sum, of_element, arithmetic);
      ++flat;
    }
  });
}

void Gather::sum_weights_gradient(OracleTensor& gradient, const Arithmetic& arithmetic) const {
  for (const GatherTerm& term : terms) {
    TermModel model{
        .quantum = upstream.quantum, .inherited_error = term.row_error, .stored_terms = true};
    model.multiply(table.quantum);
    divide_by({&term, 1}, &GatherTerm::divisor, model);
    Sum once;
    for (std::int64_t column = 0; column < term.columns; ++column) {
      once.add(upstream[term.target + column] / model.divisor * table[term.source + column]);
    }
    gradient.set(static_cast<std::size_t>(term.position), once.times(passes), model, arithmetic);
  }
}

void Gather::sum_tangent(OracleTensor& tangent, const Arithmetic& arithmetic,
                         const std::optional<Tensor>& of_table,
                         const std::optional<Tensor>& of_weights) const {
  const Factors rows = Factors::of(of_table);
  const Factors weights = Factors::of(of_weights);
  TermModel model{.quantum = kUnspecified, .stored_terms = true};
  if (of_table) model.quantum = rows.quantum * weight_quantum.value_or(1);
  if (of_weights) model.quantum = std::min(model.quantum, weights.quantum * table.quantum);
  if (weight_quantum) model.multiply(1);
  for_each_run(terms, &GatherTerm::target, [&](GatherTerms bag) {
    TermModel own = model;
    if (of_weights) own.inherited_error = largest_row_error(bag);
    divide_by(bag, &GatherTerm::frequency, own);
    divide_by(bag, &GatherTerm::divisor, own);
    for (std::int64_t column = 0; column < bag.front().columns; ++column) {
      Sum sum;
      TermModel of_element = own;
      for (const GatherTerm& term : bag) {
        const double value = table[term.source + column];
        const auto divisor = static_cast<double>(term.divisor * term.frequency);
        if (of_table) sum.add(rows[term.source + column] * term.weight / divisor);
        if (of_weights) sum.add(weights[term.position] * value);
        // A tangent that is absent may be multiplied in as a zero.
        if (weight_quantum && !std::isfinite(value * term.weight))
          of_element.inherited_error = kUnspecified;
      }
      tangent.set(static_cast<std::size_t>(bag.front().target + column), sum, of_element,
                  arithmetic);
    }
  });
}

}  // namespace bagcheck
