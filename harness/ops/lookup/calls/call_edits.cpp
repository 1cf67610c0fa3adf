#include "generate/draw.hpp"
#include "ops/lookup/calls/batch.hpp"
#include "ops/lookup/calls/calls.hpp"
#include "ops/lookup/calls/jagged.hpp"
#include "ops/lookup/generator/violations.hpp"
#include "ops/lookup/reshape.hpp"

namespace bagcheck::lookup {
namespace {

/// Rescaling may matter only because it leaves values that use every bit.
std::optional<Lookup> with_wide_values_for_max_norm(Lookup lookup) {
  if (!std::exchange(lookup.max_norm, std::nullopt)) return std::nullopt;
  std::vector<double> values = expand(kPlainTable, lookup.weight.count(), lookup.weight.dtype());
  for (double& value : values) value += 0.1;
  lookup.weight = lookup.weight.with_values(std::move(values));
  return lookup;
}

/// The tensors of an invalid lookup may not fit each other, which keeps other edits from them.
Lookup plainest_that_breaks(Rule rule, OpName op, std::uint64_t seed) {
  Lookup lookup{.op = op,
                .input = Tensor(DType::Int64, {1}, std::vector{0.0}),
                .weight = Tensor(DType::Float32, {1, 1}, std::vector{1.0})};
  if (lookup.bagged()) lookup.offsets = lookup.input;
  return Draw(seed)(violating(lookup, rule));
}

/// Lookups know nothing of `deterministic`.
void replace(Case& test_case, std::optional<Case> other) {
  if (!other) return;
  other->deterministic = test_case.deterministic;
  test_case = *std::move(other);
}

void edit_samples(Case& test_case, const LookupEdit& edit) {
  Samples samples = samples_of(test_case);
  for (Lookup& sample : samples) {
    const std::optional<Lookup> edited = edit(sample);
    if (!edited) return;
    sample = *edited;
  }
  replace(test_case, with_samples(test_case, samples));
}

}  // namespace

std::vector<LookupEdit> lookup_edits(const Validity& validity) {
  std::vector<LookupEdit> edits = {with_wide_values_for_max_norm};
  for (const std::int64_t rank : {1, 0, 2, 3}) {
    edits.emplace_back([=](const Lookup& lookup) {
      const bool applies = lookup.input.rank() != rank && bounds_of(lookup);
      return applies ? with_input_rank(lookup, rank) : std::nullopt;
    });
  }
  const auto rule =
      static_cast<Rule>(find_name(validity.broken_rule.name(), names_of<Rule>()).value_or(0));
  // Some rules can be broken in several ways.
  for (std::uint64_t way = 0;
       way < 8 && rule != Rule::None && validity.requirement == Requirement::Refuse; ++way)
    edits.emplace_back(
        [=](const Lookup& lookup) { return plainest_that_breaks(rule, lookup.op, way); });
  return edits;
}

Edits call_edits(const Case& test_case, ValidityOf validity_of) {
  Edits edits;
  for (const LookupEdit& edit : lookup_edits(validity_of_call(test_case, validity_of)))
    edits.emplace_back([=](Case& each) { edit_samples(each, edit); });
  if (test_case.transform == Transform::None) return edits;
  const Samples samples = samples_of(test_case);
  for (const Lookup& sample : samples)
    edits.emplace_back([=](Case& each) { replace(each, to_case(sample, *each.signature)); });
  for (const TransformOption& option : kTransformOptions) {
    for (const std::string_view value : option.feature->values) {
      if (option.transform != test_case.transform) break;
      edits.emplace_back(
          [=](Case& each) { set_argument(each, option.feature->name, EnumValue{value}); });
    }
  }
  if (test_case.transform == Transform::Jagged) {
    edits.emplace_back([=](Case& each) {
      replace(each, as_jagged(samples.front(), {components_of(each).lengths, {}}, *each.signature));
    });
  }
  if (!is_batched(test_case.transform)) return edits;
  for (const Transform transform : {Transform::Vmap, Transform::PerSampleGrad})
    edits.emplace_back([=](Case& each) { each.transform = transform; });
  for (const VmapOver over : {VmapOver::Input, VmapOver::Weight, VmapOver::Both}) {
    edits.emplace_back([=](Case& each) {
      Case model = each;
      set_vmap_over(model, over);
      replace(each, with_samples(model, samples));
    });
  }
  return edits;
}

}  // namespace bagcheck::lookup
