#include <algorithm>

#include "ops/embedding/rules.hpp"
#include "ops/embedding_bag/rules.hpp"
#include "ops/quantized/quantized.hpp"

namespace bagcheck::quantized {
namespace {

bool maps_outside_table(const QuantizedLookup& call) {
  return std::ranges::any_of(call.lookup.input.values(), [&](double index) {
    const std::int64_t row = call.mapping->index(static_cast<std::int64_t>(index));
    return row < -1 || row >= call.lookup.rows();
  });
}

/// Calls whose meaning is clear, and which PyTorch refuses or has no kernel for.
bool is_unimplemented(const QuantizedLookup& call) {
  const lookup::Lookup& lookup = call.lookup;
  const auto is_strided = [](const Tensor& tensor) { return tensor.layout() > Layout::Offset; };
  if (lookup.mode != lookup::Mode::Sum || call.has_partial_byte()) return true;
  if (lookup.sample_weights && lookup.sample_weights->dtype() != DType::Float32) return true;
  if (is_strided(lookup.input) || (lookup.offsets && is_strided(*lookup.offsets))) return true;
  if (const auto& groups = call.groups) {
    return is_strided(lookup.weight) || is_strided(groups->scales) ||
           (groups->zero_points && is_strided(*groups->zero_points));
  }
  if (call.is_packed()) return is_strided(lookup.weight);
  if (lookup.input.rank() == 0 || lookup.input.rank() > 2 || lookup.max_norm) return true;
  if (lookup.bagged() && lookup.padding_idx) return true;
  const DType dtype = lookup.weight.dtype();
  return (!call.module && dtype != DType::Float32 && dtype != DType::Float16) ||
         !std::ranges::all_of(lookup.weight.values(), [](double value) {
           return std::abs(value) <= format_of(DType::Float32).largest;
         });
}

}  // namespace

Validity validity(const QuantizedLookup& call) {
  if (call.has_short_rows() && call.lookup.weight.rank() == 2) {
    return {Requirement::Refuse, Rule::ShortPackedRows, "a row has no room for a scale and a bias"};
  }
  const lookup::Lookup plain = decoded(call);
  const Validity as_plain =
      plain.bagged() ? embedding_bag::validity(plain) : embedding::validity(plain);
  if (call.mapping && call.mapping->values() == std::vector{0.0} && as_plain.by_values) {
    return {.requirement = Requirement::Open, .reason = "the mapping [0] may stand for no mapping"};
  }
  if (call.mapping && call.mapping->values() == std::vector{-1.0} &&
      (as_plain.has_results() || as_plain.by_values)) {
    return {.requirement = Requirement::Open,
            .reason = "on CUDA, the mapping [-1] stands for none"};
  }
  if (!as_plain.has_results()) return as_plain;
  if (call.mapping && maps_outside_table(call)) {
    return {Requirement::Refuse, Rule::MappingOutOfRange, "an index maps to no row of the table",
            true};
  }
  if (plain.columns() == 0 || call.lookup.rows() == 0) {
    return {.requirement = Requirement::Open, .reason = "a table without elements has no scale"};
  }
  if (call.mapping && plain.mode != lookup::Mode::Sum) {
    return {.requirement = Requirement::Open, .reason = "only a sum defines what pruned rows do"};
  }
  if (!is_unimplemented(call)) return {};
  return {.requirement = Requirement::ComputeOrRefuse,
          .reason = "PyTorch does not implement it for quantized tables"};
}

}  // namespace bagcheck::quantized
