#include "ops/lookup/rules.hpp"

#include <algorithm>
#include <cmath>

namespace bagcheck::lookup {
namespace {

Validity left_open(std::string_view reason) { return {Requirement::Open, Rule::None, reason}; }

bool is_not_finite(double value) { return !std::isfinite(value); }

bool weighs_padding_by_a_non_number(const Lookup& lookup) {
  if (!lookup.sample_weights || !lookup.padding_idx) return false;
  for (std::int64_t position = 0; position < lookup.input.count(); ++position) {
    if (lookup.input.index(position) == lookup.padding_row() &&
        is_not_finite(lookup.sample_weights->values()[position])) {
      return true;
    }
  }
  return false;
}

bool is_narrow_integer(const Tensor& tensor) { return tensor.dtype() > DType::Int32; }

}  // namespace

std::optional<Validity> check_table_and_input(const Lookup& lookup) {
  if (lookup.weight.rank() != 2) return refusal(Rule::TableRank, "the table is not 2-D");
  if (is_floating(lookup.input.dtype())) {
    return refusal(Rule::FloatInput, "the indices are not integers");
  }
  if (is_narrow_integer(lookup.input) || (lookup.offsets && is_narrow_integer(*lookup.offsets))) {
    return left_open("indices narrower than int32 pass only by accident");
  }
  if (!lookup.padding_idx) return std::nullopt;
  if (lookup.rows() == 0 && *lookup.padding_idx == 0) {
    return left_open("padding_idx 0 of a table without rows passes only by accident");
  }
  if (*lookup.padding_idx >= lookup.rows()) {
    return refusal(Rule::PaddingTooLarge, "padding_idx is past the last row");
  }
  if (*lookup.padding_idx < -lookup.rows()) {
    return refusal(Rule::PaddingTooNegative, "padding_idx is before the first row");
  }
  return std::nullopt;
}

std::optional<Validity> check_index_range(const Lookup& lookup) {
  const auto rows = static_cast<double>(lookup.rows());
  for (const double index : lookup.input.values()) {
    if (index >= 0 && index < rows) continue;
    if (lookup.columns() == 0) return left_open("no index is used where rows have no columns");
    Validity validity = index < 0 ? refusal(Rule::NegativeIndex, "an index is negative")
                                  : refusal(Rule::IndexTooLarge, "an index is past the last row");
    validity.by_values = true;
    return validity;
  }
  return std::nullopt;
}

Validity validity_within_rules(const Lookup& lookup) {
  if (lookup.max_norm) {
    if (lookup.weight.layout() == Layout::Broadcast) {
      return left_open("max_norm writes to a table whose elements overlap");
    }
    if (!is_floating(lookup.weight.dtype()) || *lookup.max_norm < 0 || lookup.norm_type <= 0) {
      return left_open("max_norm needs a floating table, a limit from 0 and a norm_type above 0");
    }
  }
  // PyTorch's own CUDA kernel, and its amax, multiply these by a zero where the CPU skips them.
  if (weighs_padding_by_a_non_number(lookup)) {
    return left_open("padding has a per_sample_weight that is not finite");
  }
  if (lookup.mode == Mode::Max && lookup.backward() && lookup.grad_output &&
      std::ranges::any_of(lookup.grad_output->values(), is_not_finite)) {
    return left_open("the gradient of a maximum is not finite");
  }
  if (is_complex(lookup.weight.dtype()) && lookup.weight_grad()) {
    return {Requirement::ComputeOrRefuse, Rule::None,
            "the gradient of a complex table is unimplemented"};
  }
  if (lookup.sparse && lookup.scale_grad_by_freq) {
    return {Requirement::ComputeOrRefuse, Rule::None,
            "sparse with scale_grad_by_freq is unimplemented"};
  }
  // It is autograd that raises here, when it adds the two gradients, whichever backend made them.
  if (lookup.sparse && lookup.weight_grad() && lookup.autograd == Autograd::Twice &&
      byte_size(lookup.weight.dtype()) == 2) {
    return {Requirement::ComputeOrRefuse, Rule::None,
            "adding 16-bit sparse gradients is unimplemented"};
  }
  return {};
}

}  // namespace bagcheck::lookup
