#include "ops/quantized/quantized.hpp"

#include <algorithm>

#include "ops/arguments.hpp"
#include "ops/lookup/reshape.hpp"

namespace bagcheck::quantized {

QuantizedLookup QuantizedLookup::from(const Case& test_case) {
  std::optional<Groups> groups;
  if (test_case.gives("group_size")) {
    groups = {*argument_of<std::int64_t>(test_case, "group_size"), *test_case.tensor("scales"),
              argument_of<Tensor>(test_case, "zero_points")};
  }
  return {.lookup = lookup::from_case(test_case),
          .bits = *argument_of<std::int64_t>(test_case, "bits"),
          .mapping = argument_of<Tensor>(test_case, "compressed_indices_mapping"),
          .optimized_qparams = *argument_of<bool>(test_case, "optimized_qparams"),
          .module = test_case.call == kModuleCall,
          .reload = *argument_of<bool>(test_case, "reload"),
          .groups = groups};
}

Case QuantizedLookup::to_case() const {
  const OperatorSpec& op =
      lookup.bagged() ? quantized_embedding_bag::spec() : quantized_embedding::spec();
  Case test_case = lookup::to_case(lookup, op.signature);
  if (module) test_case.call = kModuleCall;
  set_argument(test_case, "bits", bits);
  set_argument(test_case, "compressed_indices_mapping", mapping);
  set_argument(test_case, "optimized_qparams", optimized_qparams);
  set_argument(test_case, "reload", reload);
  if (!groups) return test_case;
  set_argument(test_case, "group_size", groups->size);
  set_argument(test_case, "scales", groups->scales);
  set_argument(test_case, "zero_points", groups->zero_points);
  return test_case;
}

std::string_view QuantizedLookup::misfit() const {
  if (std::ranges::count(kBitWidths, bits) == 0) return "bits must be 8, 4 or 2";
  if (groups) {
    if (module || mapping || optimized_qparams)
      return "group_size goes with no module, mapping or optimized_qparams";
    if (const auto misfit = groups->misfit(lookup.weight, bits); !misfit.empty()) return misfit;
  } else if (!is_packed() && !is_floating(lookup.weight.dtype())) {
    return "weight must be floating, or packed rows of uint8";
  }
  if (lookup.weight.requires_grad() || lookup.backward()) return "nothing here has a gradient";
  if (mapping && (mapping->rank() != 1 || mapping->dtype() != DType::Int32)) {
    return "compressed_indices_mapping must be 1-D and int32";
  }
  if (mapping && (lookup.padding_idx || lookup.max_norm)) {
    return "a pruned table has no padding_idx or max_norm";
  }
  if (optimized_qparams && (is_packed() || module || bits == 8)) {
    return "optimized_qparams needs the function, a floating weight, and 4 or 2 bits";
  }
  if (module)
    return is_packed() || bits == 2 ? "a module needs a floating weight, and 8 or 4 bits" : "";
  const bool has_module_options =
      reload || lookup.padding_idx || lookup.max_norm || lookup.norm_type != 2 || lookup.sparse;
  return has_module_options
             ? "only a module takes reload, padding_idx, max_norm, norm_type or sparse"
             : "";
}

lookup::Lookup decoded(const QuantizedLookup& call) {
  lookup::Lookup plain = call.lookup;
  if (auto& weights = plain.sample_weights; weights && is_floating(weights->dtype())) {
    weights = weights->with_dtype(DType::Float64);
  }
  Shape shape = plain.weight.shape();
  std::vector<double> values =
      call.groups ? call.groups->decoded(plain.weight) : plain.weight.values();
  if (call.has_packed_rows()) {
    PackedTable table = PackedTable::from_bytes(plain.weight, call.bits);
    shape[1] = table.columns;
    values = std::move(table.codes);
    for (std::int64_t flat = 0; flat < std::ssize(values); ++flat) {
      const std::int64_t row = flat / table.columns;
      values[flat] = values[flat] * table.scales[row] + table.biases[row];
    }
  }
  plain.weight = Tensor(DType::Float64, shape, std::move(values));
  if (shape.size() == 2) plain.weight = unpruned(plain.weight, call.mapping);
  return plain;
}

Tensor unpruned(const Tensor& table, const std::optional<Tensor>& mapping) {
  if (!mapping) return table;
  const std::int64_t columns = table.size(1);
  std::vector<double> values(static_cast<std::size_t>(mapping->count() * columns));
  for (std::int64_t index = 0; index < mapping->count(); ++index) {
    if (const std::int64_t row = mapping->index(index); row >= 0 && row < table.size(0)) {
      std::copy_n(table.values().begin() + row * columns, columns,
                  values.begin() + index * columns);
    }
  }
  return {table.dtype(), {mapping->count(), columns}, std::move(values)};
}

lookup::Lookup as_indexed(const QuantizedLookup& call) {
  lookup::Lookup indexed = call.lookup;
  if (const auto& mapping = call.mapping) {
    indexed.weight = mapping->with_contents({mapping->count(), 1}, mapping->values());
  }
  if (call.mapping || !is_floating(indexed.weight.dtype()))
    indexed.weight = indexed.weight.with_dtype(DType::Float32);
  return indexed;
}

QuantizedLookup with_indexed(QuantizedLookup call, lookup::Lookup indexed) {
  if (call.mapping) {
    const Tensor column = std::exchange(indexed.weight, call.lookup.weight);
    call.mapping = call.mapping->with_contents({column.count()}, column.values());
  } else if (!is_floating(call.lookup.weight.dtype())) {
    indexed.weight = indexed.weight.with_dtype(call.lookup.weight.dtype());
  }
  call.lookup = std::move(indexed);
  return call;
}

lookup::Lookup with_whole_bytes(const lookup::Lookup& plain, std::int64_t bits) {
  Picks columns = run_of(0, plain.columns());
  while (std::ssize(columns) % codes_per_byte(bits) != 0) columns.push_back(columns.back());
  return with_columns(plain, columns);
}

}  // namespace bagcheck::quantized
