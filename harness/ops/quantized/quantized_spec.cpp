#include <algorithm>

#include "ops/lookup/features.hpp"
#include "ops/lookup/lookup_spec.hpp"
#include "ops/lookup/reshape.hpp"
#include "ops/quantized/quantized.hpp"
#include "ops/registry.hpp"

namespace bagcheck::quantized {
namespace {

Signature signature_of(const Definition& definition) {
  using enum ParameterType;
  Signature signature{
      .name = definition.name,
      .parameters =
          lookup::lookup_parameters(definition.op, {{"sum"}, {{"sum"}, {"mean"}, {"max"}}}),
      .outputs = {{.name = "output"}},
      .call = {.python_module = "bagcheck_runner.functions.quantized",
               .kernels = {
                   "quantized::embedding_bag_byte_prepack", "quantized::embedding_bag_4bit_prepack",
                   "quantized::embedding_bag_2bit_prepack", "quantized::embedding_bag_byte_unpack",
                   "quantized::embedding_bag_4bit_unpack", "quantized::embedding_bag_2bit_unpack",
                   "quantized::embedding_bag_byte_rowwise_offsets",
                   "quantized::embedding_bag_4bit_rowwise_offsets",
                   "quantized::embedding_bag_2bit_rowwise_offsets",
                   "quantized::embedding_bag_prepack", "quantized::embedding_bag_unpack",
                   "quantized::embedding_bag_byte", "quantized::embedding_bag_4bit",
                   "quantized::embedding_byte", "quantized::embedding_4bit"}}};
  std::vector<Parameter>& parameters = signature.parameters;
  for (Parameter& parameter : parameters) {
    parameter.differentiable = false;
    parameter.written_when = "";
  }
  std::vector<Argument> powers_of_two;
  for (std::int64_t size = 1; size <= 128; size *= 2) powers_of_two.emplace_back(size);
  parameters.insert(parameters.end(),
                    {{.name = "bits", .type = Integer, .default_value = std::int64_t{8}},
                     {.name = "optimized_qparams", .type = Flag, .default_value = false},
                     {.name = "reload", .type = Flag, .default_value = false},
                     {.name = "group_size",
                      .type = Integer,
                      .values_to_try = powers_of_two,
                      .needed_by = "packed_by=groups"},
                     {.name = "scales",
                      .type = Values,
                      .axes = {Axis::Rows, Axis::Groups},
                      .default_dtype = DType::Float32,
                      .grouped_by = "group_size"},
                     {.name = "zero_points",
                      .type = Indices,
                      .axes = {Axis::Rows, Axis::Groups},
                      .default_dtype = DType::Int8,
                      .grouped_by = "group_size"}});
  if (signature.has("offsets")) {
    parameters.push_back({.name = "compressed_indices_mapping",
                          .type = Indices,
                          .axes = {Axis::MappedRows},
                          .points_into = {Axis::Rows}});
  }
  Signature module = signature;
  module.name = definition.module_function;
  module.call.name = kModuleCall;
  module.call.python_module = "bagcheck_runner.functions.quantized_modules";
  signature.other_calls.push_back(std::move(module));
  return signature;
}

bool uses_pruned_row(const QuantizedLookup& call) {
  return std::ranges::any_of(call.lookup.input.values(), [&](double index) {
    return index >= 0 && index < static_cast<double>(call.mapping->count()) &&
           call.mapping->values()[static_cast<std::size_t>(index)] == kPrunedRow;
  });
}

void describe(const Case& test_case, Features& features) {
  const QuantizedLookup call = QuantizedLookup::from(test_case);
  const auto& weights = call.lookup.sample_weights;
  lookup::describe(decoded(call), features);
  // What the bytes stand for, so that a trigger need not say that they are bytes.
  if (call.is_packed() || call.groups) features.set(feature::kDType, call.output_dtype());
  if (const auto& groups = call.groups) {
    features.set(feature::kGroupSize, groups->size);
    features.set(feature::kPartialGroup, call.lookup.columns() % groups->size != 0);
    features.set(feature::kZeroPoints, groups->zero_points.has_value());
  }
  features.set(feature::kWeightLayout, call.lookup.weight.layout());
  features.set(feature::kBits, std::ranges::find(kBitWidths, call.bits) - kBitWidths.begin());
  features.set(feature::kPackedBy, call.packed_by());
  features.set(feature::kPartialByte, call.has_partial_byte());
  features.set(feature::kOptimizedQParams, call.optimized_qparams);
  features.set(feature::kReload, call.reload);
  features.set(feature::kPruned, call.mapping.has_value());
  features.set(feature::kPrunedRowUsed, call.mapping && uses_pruned_row(call));
  features.set(feature::kMappingLayout, call.mapping ? call.mapping->layout() : Layout::Contiguous);
  features.set(feature::kPerSampleWeightsDType, weights ? weights->dtype() : DType::Float32);
}

std::optional<Case> in_decoded_table(const Case& test_case) {
  if (!test_case.gives("group_size")) return std::nullopt;
  const QuantizedLookup call = QuantizedLookup::from(test_case);
  const lookup::Lookup plain = with_dtype(decoded(call), call.output_dtype());
  return to_case(plain, (plain.bagged() ? embedding_bag::spec() : embedding::spec()).signature);
}

void check(const Case& test_case) {
  if (test_case.gives("group_size") != test_case.gives("scales") ||
      (test_case.gives("zero_points") && !test_case.gives("scales")))
    throw Misfit("group_size and scales need each other, and zero_points needs both");
  const std::string_view misfit = QuantizedLookup::from(test_case).misfit();
  if (!misfit.empty()) throw Misfit(misfit);
}

std::int64_t largest_result(const Case& test_case) {
  const QuantizedLookup call = QuantizedLookup::from(test_case);
  const lookup::Lookup& lookup = call.lookup;
  const std::int64_t rows =
      std::max({lookup.input.count(), lookup.offsets ? lookup.offsets->count() : 0,
                call.mapping ? call.mapping->count() : 0, lookup.rows()});
  return std::max(rows * lookup.columns() * (call.is_packed() ? codes_per_byte(call.bits) : 1),
                  storage_size(lookup.weight.shape(), lookup.weight.view()));
}

}  // namespace

OperatorSpec quantized_spec(const Definition& definition) {
  using namespace feature;
  std::vector<Feature> features = {kBits,    kPackedBy,     kPartialByte,  kOptimizedQParams,
                                   kReload,  kWeightLayout, kInputLayout,  kRows,
                                   kColumns, kGroupSize,    kPartialGroup, kZeroPoints};
  if (definition.op == lookup::OpName::EmbeddingBag) {
    features.insert(features.end(), {kPruned, kPrunedRowUsed, kMappingLayout,
                                     kPerSampleWeightsDType, kPerSampleWeights});
  }
  return {
      .signature = signature_of(definition),
      .features = features,
      .describe = describe,
      .rules = names_of<Rule>(),
      .validity = [](const Case& each) { return validity(QuantizedLookup::from(each)); },
      .check = check,
      .oracle = [](const Case& each,
                   Accumulator /*always float32*/) { return oracle(QuantizedLookup::from(each)); },
      .on_cpu = in_decoded_table,
      .largest_result = largest_result,
      .generator = definition.generator,
      .further_generators = {definition.group_wise_generator},
      .own_edits = own_edits,
      .plain_values = plain_values,
  };
}

}  // namespace bagcheck::quantized
