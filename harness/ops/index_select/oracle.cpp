#include "ops/index_select/index_select.hpp"

namespace bagcheck::index_select {
namespace {

/// Row r is the sum of the upstream rows whose index is r.
OracleTensor input_gradient(const Call& call, Accumulator accumulator) {
  const std::int64_t columns = call.columns();
  const std::optional<Tensor>& upstream = call.grad_output;
  const int passes = call.autograd == Autograd::Twice ? 2 : 1;
  std::vector<Sum> sums(call.input.values().size());
  SumSize size{.terms = static_cast<double>(passes * call.index.count())};
  for (int pass = 0; pass < passes; ++pass) {
    for (std::int64_t flat = 0; flat < call.index.count() * columns; ++flat) {
      const double term = upstream ? upstream->values()[flat] : 1;
      sums[call.index.index(flat / columns) * columns + flat % columns].add(term);
      size.largest_term = std::max(size.largest_term, std::abs(term));
    }
  }

  const auto arithmetic = Arithmetic::of_table_gradient(call.input.dtype(), accumulator);
  // Autograd adds the second pass to the first in the input's own dtype.
  const TermModel model{.quantum = upstream ? quantum_of(upstream->values()) : 1,
                        .stored_terms = passes > 1};
  OracleTensor gradient{.name = {Role::Gradient, "input"},
                        .dtype = call.input.dtype(),
                        .shape = call.input.shape(),
                        .values = std::vector<double>(sums.size()),
                        .sums = size};
  for (std::size_t flat = 0; flat < sums.size(); ++flat) {
    gradient.set(flat, sums[flat], model, arithmetic);
  }
  return gradient;
}

}  // namespace

Validity validity(const Case& test_case) {
  const Call call = Call::from(test_case);
  for (const double row : call.index.values()) {
    if (row >= 0 && row < static_cast<double>(call.rows())) continue;
    if (call.columns() == 0)
      return {.requirement = Requirement::Open,
              .reason = "no index is used where rows have no columns"};
    return {.requirement = Requirement::Refuse,
            .broken_rule = row < 0 ? Rule::NegativeIndex : Rule::IndexTooLarge,
            .reason = "an index is outside the input",
            .by_values = true};
  }
  return {};
}

std::vector<OracleTensor> oracle(const Case& test_case, Accumulator accumulator) {
  const Call call = Call::from(test_case);
  const std::vector<std::int64_t> rows(call.index.values().begin(), call.index.values().end());
  std::vector<OracleTensor> results = {
      {.name = {Role::Output, "output"},
       .dtype = call.input.dtype(),
       .shape = call.output_shape(),
       .values = call.input.with_layout(Layout::Contiguous).taken(0, rows).values(),
       .copied = true}};
  if (call.backward()) results.push_back(input_gradient(call, accumulator));
  return results;
}

}  // namespace bagcheck::index_select
