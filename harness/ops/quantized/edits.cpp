#include <algorithm>

#include "ops/lookup/calls/calls.hpp"
#include "ops/quantized/quantized.hpp"

namespace bagcheck::quantized {
namespace {

/// With more columns, if these would not fill whole bytes.
void set_bits(QuantizedLookup& call, std::int64_t bits) {
  Tensor& weight = call.lookup.weight;
  if (call.is_packed()) {
    const std::int64_t each = codes_per_byte(bits);
    const std::int64_t columns = PackedTable::from_bytes(weight, call.bits).columns;
    weight = PackedTable::plain(weight.size(0), (columns + each - 1) / each * each, bits)
                 .to_bytes(weight);
  } else {
    call.lookup = with_whole_bytes(call.lookup, bits);
  }
  call.bits = bits;
}

/// Bytes get plain values, and floats those that the bytes stood for.
void set_packer(QuantizedLookup& call, PackedBy packer) {
  const bool module = packer == PackedBy::QuantizeDynamic;
  // The module does not pass its mode on, so a fault there is not the function's.
  if ((module != call.module && call.lookup.mode != lookup::Mode::Sum) || call.has_partial_byte())
    return;
  Tensor& weight = call.lookup.weight;
  if (packer == PackedBy::Caller && !call.is_packed()) {
    weight = PackedTable::plain(weight.size(0), weight.size(1), call.bits).to_bytes(weight);
  } else if (packer != PackedBy::Caller && call.is_packed()) {
    weight = decoded({call.lookup, call.bits}).weight.with_dtype(DType::Float32);
  }
  call.module = module;
}

/// An index of a pruned row gets the first row.
void drop_mapping(QuantizedLookup& call) {
  if (!call.mapping || call.lookup.rows() == 0) return;
  Picks rows(call.mapping->values().begin(), call.mapping->values().end());
  for (std::int64_t& row : rows) row = std::clamp<std::int64_t>(row, 0, call.lookup.rows() - 1);
  call.lookup.weight = call.lookup.weight.taken(0, rows);
  call.mapping.reset();
}

}  // namespace

Edits own_edits(const Case& test_case) {
  const QuantizedLookup model = QuantizedLookup::from(test_case);
  Edits edits;
  const auto add = [&](const std::function<void(QuantizedLookup&)>& change) {
    edits.emplace_back([=](Case& each) {
      QuantizedLookup call = model;
      change(call);
      if (call != model) each = call.to_case();
    });
  };
  for (const lookup::LookupEdit& edit : lookup::lookup_edits(validity(model)))
    add([=](QuantizedLookup& call) { call.lookup = edit(call.lookup).value_or(call.lookup); });
  if (model.lookup.weight.rank() != 2 || model.has_short_rows()) return edits;
  for (const PackedBy packer : {PackedBy::Caller, PackedBy::Prepack, PackedBy::QuantizeDynamic})
    add([=](QuantizedLookup& call) { set_packer(call, packer); });
  for (const std::int64_t bits : kBitWidths)
    add([=](QuantizedLookup& call) { set_bits(call, bits); });
  add(drop_mapping);
  if (!model.is_packed()) return edits;
  for (const auto part : {&PackedTable::scales, &PackedTable::biases, &PackedTable::codes}) {
    add([=](QuantizedLookup& call) {
      PackedTable table = PackedTable::from_bytes(call.lookup.weight, call.bits);
      table.*part = PackedTable::plain(table.rows(), table.columns, table.bits).*part;
      call.lookup.weight = table.to_bytes(call.lookup.weight);
    });
  }
  return edits;
}

std::optional<Tensor> plain_values(const Case& test_case, std::string_view parameter) {
  const QuantizedLookup call = QuantizedLookup::from(test_case);
  if (parameter == "weight" && call.groups) {
    const Tensor& codes = call.lookup.weight;
    return codes.with_contents(codes.shape(), Fill{Pattern::Arange, call.bits == 2 ? -1.0 : 1.0,
                                                   call.bits == 2 ? 1.0 : 7.0});
  }
  if (parameter != "weight" || !call.has_packed_rows()) return std::nullopt;
  const std::int64_t bytes = call.lookup.columns() - trailer_bytes(call.bits);
  return PackedTable::plain(call.lookup.rows(), bytes * codes_per_byte(call.bits), call.bits)
      .to_bytes(call.lookup.weight);
}

}  // namespace bagcheck::quantized
