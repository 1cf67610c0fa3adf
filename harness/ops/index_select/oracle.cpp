#include "ops/gather.hpp"
#include "ops/index_select/index_select.hpp"

namespace bagcheck::index_select {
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
  const DType dtype = call.input.dtype();
  Gather gather{.upstream = Factors::of(call.grad_output),
                .passes = call.autograd == Autograd::Twice ? 2.0 : 1.0};
  for (std::int64_t at = 0; const std::int64_t row : rows) {
    gather.terms.push_back({row * call.columns(), at * call.columns(), call.columns(), at});
    ++at;
  }
  if (test_case.transform == Transform::Jvp) {
    results.push_back(OracleTensor::zeros({Role::Tangent, "output"}, dtype, call.output_shape()));
    const Tensor ones(dtype, call.input.shape(), Fill{.low = 1, .high = 1});
    gather.sum_tangent(results.back(), {dtype, Accumulator::Own}, ones, std::nullopt);
  } else if (call.backward()) {
    results.push_back(OracleTensor::zeros({Role::Gradient, "input"}, dtype, call.input.shape()));
    results.back().sums = {gather.passes * static_cast<double>(rows.size()),
                           largest_finite(call.grad_output)};
    // Autograd adds a second pass to the first in the input's own dtype.
    gather.add_table_gradient(results.back(), Arithmetic::of_table_gradient(dtype, accumulator),
                              {.stored_terms = gather.passes > 1});
  }
  return results;
}

}  // namespace bagcheck::index_select
