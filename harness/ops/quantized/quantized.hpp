#pragma once

#include "ops/lookup/lookup.hpp"
#include "ops/quantized/feature_specs.hpp"
#include "ops/quantized/groups.hpp"
#include "ops/quantized/packed_table.hpp"
#include "ops/registry.hpp"

// What `quantized_embedding` and `quantized_embedding_bag` share. Each is the plain lookup in the
// table that its packed bytes stand for.
namespace bagcheck::quantized {

/// Beyond those of the plain lookups.
BOOST_DEFINE_ENUM_CLASS(Rule, None, ShortPackedRows, MappingOutOfRange)

inline constexpr std::string_view kModuleCall = "module";

/// In a mapping, it marks a row that is not stored, and adds nothing.
inline constexpr double kPrunedRow = -1;

/// A call of either operator, with typed arguments.
struct QuantizedLookup {
  static QuantizedLookup from(const Case& test_case);
  Case to_case() const;

  bool is_packed() const { return lookup.weight.dtype() == DType::UInt8; }
  PackedBy packed_by() const {
    if (groups) return PackedBy::Groups;
    if (module) return PackedBy::QuantizeDynamic;
    return is_packed() ? PackedBy::Caller : PackedBy::Prepack;
  }
  bool has_short_rows() const { return is_packed() && lookup.columns() < trailer_bytes(bits); }
  bool has_packed_rows() const {
    return is_packed() && lookup.weight.rank() == 2 && !has_short_rows();
  }
  /// Whether the codes of a row end in the middle of a byte.
  bool has_partial_byte() const {
    return !is_packed() && lookup.columns() % codes_per_byte(bits) != 0;
  }
  DType output_dtype() const { return groups ? groups->scales.dtype() : DType::Float32; }
  /// Why no such call can be made, or "".
  std::string_view misfit() const;

  bool operator==(const QuantizedLookup&) const = default;

  /// Its table is packed bytes, the codes of groups, or else floats that the call packs first.
  lookup::Lookup lookup;
  std::int64_t bits = 8;
  /// For each index, the row of the table or kPrunedRow.
  std::optional<Tensor> mapping{};
  bool optimized_qparams = false;
  /// The call converts a float module with quantize_dynamic.
  bool module = false;
  /// The converted module's state_dict is loaded into a new module, which is then called.
  bool reload = false;
  std::optional<Groups> groups{};
};

/// The plain lookup that the call stands for, in float64, with a row for each entry of the mapping.
/// A table that cannot be decoded stays as it is.
lookup::Lookup decoded(const QuantizedLookup& call);

/// A row for each entry of the mapping, of zeros where the entry is no row of the 2-D table.
Tensor unpruned(const Tensor& table, const std::optional<Tensor>& mapping);

/// The lookup whose table is what the indices number: the mapping as one column, the packed bytes
/// or the floats. An edit of a plain lookup that only moves rows holds for it too.
lookup::Lookup as_indexed(const QuantizedLookup& call);
/// The reverse of `as_indexed`.
QuantizedLookup with_indexed(QuantizedLookup call, lookup::Lookup indexed);

/// Repeats the last column until the codes fill whole bytes.
lookup::Lookup with_whole_bytes(const lookup::Lookup& plain, std::int64_t bits);

Validity validity(const QuantizedLookup& call);
std::vector<OracleTensor> oracle(const QuantizedLookup& call);
rc::Gen<Case> any_case(lookup::OpName op, Size size);
const CaseGenerator& group_wise_generator(lookup::OpName op);
Edits own_edits(const Case& test_case);
std::optional<Tensor> plain_values(const Case& test_case, std::string_view parameter);

/// What sets one of the two operators apart.
struct Definition {
  std::string_view name;
  /// Of the function in bagcheck_runner.functions.quantized_modules.
  std::string_view module_function;
  lookup::OpName op;
  const CaseGenerator& (*generator)();
  const CaseGenerator& (*group_wise_generator)();
};

OperatorSpec quantized_spec(const Definition& definition);

}  // namespace bagcheck::quantized
