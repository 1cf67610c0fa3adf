#include <rapidcheck.h>

#include <algorithm>
#include <set>

#include "ops/cuts.hpp"
#include "ops/lookup/edits.hpp"
#include "ops/lookup/shrinker/complexity.hpp"
#include "ops/lookup/shrinker/shrinker.hpp"
#include "ops/lookup/shrinker/variations.hpp"
#include "ops/quantized/quantized.hpp"

// The edits of plain lookups do most of the work, through `as_indexed`.
namespace bagcheck::quantized {
namespace {

using Candidate = std::optional<QuantizedLookup>;
using Edit = std::function<Candidate(QuantizedLookup)>;

bool has_only_rows_of(const Tensor& table, const Tensor& original) {
  if (table.rank() != 2 || original.rank() != 2) return table.values() == original.values();
  const auto row_of = [](const Tensor& tensor, std::int64_t row) {
    const auto first = tensor.values().begin() + row * tensor.size(1);
    return std::vector(first, first + tensor.size(1));
  };
  std::set<std::vector<double>> rows;
  for (std::int64_t row = 0; row < original.size(0); ++row) rows.insert(row_of(original, row));
  for (std::int64_t row = 0; row < table.size(0); ++row) {
    if (!rows.contains(row_of(table, row))) return false;
  }
  return true;
}

/// Null if the edit has taken the bytes or the mapping for numbers.
Candidate with_edited(QuantizedLookup call, lookup::Lookup edited) {
  const Tensor original = as_indexed(call).weight;
  if (!call.mapping && !call.is_packed()) return with_indexed(std::move(call), std::move(edited));
  if (edited.weight.dtype() != original.dtype()) return std::nullopt;
  if (!call.mapping && edited.weight.shape() == Shape{1, 1}) {
    edited.weight =
        PackedTable::plain(1, codes_per_byte(call.bits), call.bits).to_bytes(edited.weight);
  } else if (!has_only_rows_of(edited.weight, original)) {
    return std::nullopt;
  }
  return with_indexed(std::move(call), std::move(edited));
}

template <typename Change>
Candidate repacked(QuantizedLookup call, Change change) {
  if (!call.has_packed_rows()) return std::nullopt;
  PackedTable table = PackedTable::from_bytes(call.lookup.weight, call.bits);
  change(table);
  call.bits = table.bits;
  call.lookup.weight = table.to_bytes(call.lookup.weight);
  return call;
}

/// With more columns, if these would not fill whole bytes.
Candidate with_bits(QuantizedLookup call, std::int64_t bits) {
  if (call.is_packed()) {
    return repacked(std::move(call), [&](PackedTable& table) {
      const std::int64_t each = codes_per_byte(bits);
      table = PackedTable::plain(table.rows(), (table.columns + each - 1) / each * each, bits);
    });
  }
  if (call.lookup.weight.rank() == 2) call.lookup = with_whole_bytes(call.lookup, bits);
  call.bits = bits;
  return call;
}

/// Bytes get plain values, and floats those that the bytes stood for.
Candidate with_packer(QuantizedLookup call, PackedBy packer) {
  const bool module = packer == PackedBy::QuantizeDynamic;
  // The module does not pass its mode on, so a fault there is not the function's.
  if (module != call.module && call.lookup.mode != lookup::Mode::Sum) return std::nullopt;
  Tensor& weight = call.lookup.weight;
  if (weight.rank() != 2 || call.has_short_rows() || call.has_partial_byte()) return std::nullopt;
  if (packer == PackedBy::Caller) {
    if (call.is_packed()) return std::nullopt;
    weight = PackedTable::plain(weight.size(0), weight.size(1), call.bits).to_bytes(weight);
  } else if (call.is_packed()) {
    weight = decoded({call.lookup, call.bits}).weight.with_dtype(DType::Float32);
  }
  call.module = module;
  return call;
}

/// `bytes` are the bytes of codes that stay.
QuantizedLookup with_code_bytes(QuantizedLookup call, const Slices& bytes) {
  const std::int64_t each = call.is_packed() ? 1 : codes_per_byte(call.bits);
  const std::int64_t width = call.lookup.columns();
  Slices columns = lookup::run_of(bytes.front() * each, (bytes.back() + 1) * each);
  const std::int64_t trailer = call.is_packed() ? trailer_bytes(call.bits) : width % each;
  for (std::int64_t column = width - trailer; column < width; ++column) columns.push_back(column);
  call.lookup = with_columns(call.lookup, columns);
  return call;
}

/// An index of a pruned row gets the first row.
QuantizedLookup without_mapping(QuantizedLookup call) {
  Slices rows(call.mapping->values().begin(), call.mapping->values().end());
  for (std::int64_t& row : rows) row = std::clamp<std::int64_t>(row, 0, call.lookup.rows() - 1);
  call.lookup.weight = call.lookup.weight.taken(0, rows);
  call.mapping.reset();
  return call;
}

/// The mapping follows the stored rows that stay.
QuantizedLookup with_stored_rows(QuantizedLookup call, const Slices& rows) {
  const lookup::Lookup stored = lookup::with_rows(
      {lookup::OpName::Embedding, call.mapping.value(), call.lookup.weight}, rows);
  call.mapping = stored.input;
  call.lookup.weight = stored.weight;
  return call;
}

void add_mapping_edits(const QuantizedLookup& model, std::vector<Edit>& edits) {
  edits.emplace_back(without_mapping);
  for (const Layout layout : {Layout::Contiguous, Layout::Strided}) {
    edits.emplace_back([=](QuantizedLookup call) {
      call.mapping = call.mapping->with_layout(layout);
      return call;
    });
  }
  edits.emplace_back([](QuantizedLookup call) {
    Tensor& table = call.lookup.weight;
    table = table.with_layout(Layout::Contiguous);
    if (!call.is_packed()) {
      table = lookup::plain_like(table.with_dtype(DType::Float32), feature::kWeightLayout);
    }
    return call;
  });
  for (const Slices& rows : cuts_of(model.lookup.rows())) {
    edits.emplace_back(
        [=](QuantizedLookup call) { return with_stored_rows(std::move(call), rows); });
  }
}

void add_packed_value_edits(std::vector<Edit>& edits) {
  using Part = std::vector<double> PackedTable::*;
  for (const Part part : {&PackedTable::scales, &PackedTable::biases, &PackedTable::codes}) {
    edits.emplace_back([=](QuantizedLookup call) {
      return repacked(std::move(call), [&](PackedTable& table) {
        table.*part = PackedTable::plain(table.rows(), table.columns, table.bits).*part;
      });
    });
  }
}

std::vector<Edit> own_edits(const QuantizedLookup& model) {
  std::vector<Edit> edits;
  for (const auto flag : {&QuantizedLookup::reload, &QuantizedLookup::optimized_qparams}) {
    edits.emplace_back([=](QuantizedLookup call) {
      call.*flag = false;
      return call;
    });
  }
  edits.emplace_back([](QuantizedLookup call) {
    if (auto& weights = call.lookup.sample_weights) weights = weights->with_dtype(DType::Float32);
    return call;
  });
  for (const PackedBy packer : {PackedBy::Caller, PackedBy::Prepack}) {
    edits.emplace_back([=](QuantizedLookup call) { return with_packer(std::move(call), packer); });
  }
  for (const std::int64_t bits : {8, 4}) {
    edits.emplace_back([=](QuantizedLookup call) { return with_bits(std::move(call), bits); });
  }
  if (model.lookup.weight.rank() != 2 || model.has_short_rows()) return edits;
  edits.emplace_back([](QuantizedLookup call) {
    if (call.has_partial_byte()) call.lookup = with_whole_bytes(call.lookup, call.bits);
    return call;
  });
  if (model.mapping && model.lookup.rows() > 0) add_mapping_edits(model, edits);
  const std::int64_t code_bytes = model.is_packed()
                                      ? model.lookup.columns() - trailer_bytes(model.bits)
                                      : model.lookup.columns() / codes_per_byte(model.bits);
  for (const Slices& bytes : cuts_of(code_bytes)) {
    edits.emplace_back(
        [=](QuantizedLookup call) { return with_code_bytes(std::move(call), bytes); });
  }
  add_packed_value_edits(edits);
  return edits;
}

void add_plain_edits(const QuantizedLookup& model, std::vector<Edit>& edits) {
  const lookup::Lookup indexed = as_indexed(model);
  const auto rule = find_name(validity(model).broken_rule.name(), names_of<lookup::Rule>());
  lookup::Edits plain;
  add_option_edits(indexed, static_cast<lookup::Rule>(rule.value_or(0)), plain);
  if (bounds_of(indexed)) add_size_edits(indexed, plain);
  add_value_edits(indexed, plain);
  for (const lookup::Edit& edit : plain) {
    edits.emplace_back([edit, indexed](QuantizedLookup call) -> Candidate {
      const auto edited = edit(indexed);
      return edited ? with_edited(std::move(call), *edited) : std::nullopt;
    });
  }
}

/// How many of the scales, the biases and the codes, or else of the floats, are not plain.
std::int64_t unplain_parts(const QuantizedLookup& call) {
  const Tensor& weight = call.lookup.weight;
  if (!call.has_packed_rows()) return weight != lookup::plain_like(weight, feature::kWeightLayout);
  const PackedTable table = PackedTable::from_bytes(weight, call.bits);
  const PackedTable plain = PackedTable::plain(table.rows(), table.columns, table.bits);
  return static_cast<int>(table.scales != plain.scales) +
         static_cast<int>(table.biases != plain.biases) +
         static_cast<int>(table.codes != plain.codes);
}

/// What shrinking lowers, most significant first.
auto complexity_of(const QuantizedLookup& call) {
  const auto& weights = call.lookup.sample_weights;
  lookup::Lookup indexed = as_indexed(call);
  if (call.mapping || call.is_packed()) {
    indexed.weight = lookup::plain_like(indexed.weight, feature::kWeightLayout);
  }
  const Tensor& stored = call.lookup.weight;
  const std::array<bool, 5> options = {call.reload, call.optimized_qparams, call.has_partial_byte(),
                                       call.mapping.has_value(),
                                       weights && weights->dtype() != DType::Float32};
  return std::tuple(call.packed_by(), -call.bits, std::ranges::count(options, true),
                    call.mapping ? stored.count() : 0, lookup::complexity_of(indexed),
                    stored.layout(), stored.dtype(), unplain_parts(call));
}

bool tests_the_same(const QuantizedLookup& candidate, const QuantizedLookup& original,
                    const Validity& of_original) {
  return candidate != original && candidate.misfit().empty() &&
         validity(candidate).is_same_kind_as(of_original);
}

}  // namespace

rc::Seq<Case> shrinks(const Case& test_case) {
  const QuantizedLookup original = QuantizedLookup::from(test_case);
  std::vector<Edit> edits = own_edits(original);
  add_plain_edits(original, edits);
  return rc::seq::mapMaybe(rc::seq::fromContainer(std::move(edits)),
                           [original, kind = validity(original),
                            limit = complexity_of(original)](const Edit& edit) -> rc::Maybe<Case> {
                             const Candidate candidate = edit(original);
                             if (!candidate || !tests_the_same(*candidate, original, kind))
                               return rc::Nothing;
                             if (complexity_of(*candidate) >= limit) return rc::Nothing;
                             return candidate->to_case();
                           });
}

std::vector<Variation> variations(const Case& test_case) {
  const QuantizedLookup original = QuantizedLookup::from(test_case);
  const Validity kind = validity(original);
  std::vector<Variation> all;
  const auto add = [&](const Candidate& other, std::optional<Feature> varied) {
    if (other && tests_the_same(*other, original, kind)) all.push_back({other->to_case(), varied});
  };
  for (const std::int64_t bits : kBitWidths) {
    if (bits != original.bits) add(with_bits(original, bits), feature::kBits);
  }
  QuantizedLookup other = original;
  other.reload = !original.reload;
  add(other, feature::kReload);
  for (const PackedBy packer : {PackedBy::Caller, PackedBy::Prepack, PackedBy::QuantizeDynamic}) {
    if (packer != original.packed_by()) add(with_packer(original, packer), feature::kPackedBy);
  }
  for (const auto& [neighbour, varied] : neighbours_of(as_indexed(original))) {
    add(with_edited(original, neighbour), varied);
  }
  for (const Layout layout : {Layout::Strided, Layout::Broadcast}) {
    if (!original.mapping || original.mapping->layout() == Layout::Contiguous) break;
    other = original;
    other.mapping = original.mapping->with_layout(layout);
    add(other, std::nullopt);
  }
  return all;
}

}  // namespace bagcheck::quantized
