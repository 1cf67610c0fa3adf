#include "ops/lookup/lookup_spec.hpp"

#include <rapidcheck.h>

#include <algorithm>

#include "ops/lookup/calls/calls.hpp"
#include "ops/lookup/calls/kernels.hpp"
#include "ops/lookup/features.hpp"
#include "ops/lookup/generator/lookalike.hpp"
#include "ops/lookup/generator/sizes.hpp"
#include "ops/lookup/sequence/sequence.hpp"
#include "ops/lookup/shrinker/complexity.hpp"
#include "ops/lookup/shrinker/shrinker.hpp"
#include "ops/lookup/shrinker/variations.hpp"

namespace bagcheck::lookup {
namespace {

void check_skipped_rows(const Lookup& lookup, const Validity& validity, const JsonNode& place) {
  constexpr double kLargestTable = 0x1p36;
  const auto rows = static_cast<double>(lookup.weight.skipped_rows() + lookup.rows());
  if (!validity.has_results() || lookup.weight.view() != contiguous_view(lookup.weight.shape())) {
    place.fail("skipped_rows needs a valid case with a contiguous table");
  }
  if (rows * static_cast<double>(std::max<std::int64_t>(lookup.columns(), 1)) > kLargestTable) {
    place.fail("with skipped_rows the table has more than the limit of 2^36 elements");
  }
  if (lookup.input.dtype() == DType::Int32 && rows > 0x1p31) {
    place.fail("int32 indices cannot reach past skipped_rows");
  }
}

void check(const Case& test_case, ValidityOf validity_of, const JsonNode& place) {
  if (const std::string misfit = misfit_of(test_case, validity_of); !misfit.empty())
    place.fail(misfit);
  const Lookup lookup = from_case(test_case);
  // The oracle visits each term.
  if (!has_tensor_files(test_case) && lookup.weight.rank() >= 2 &&
      lookup.input.count() * lookup.weight.shape().back() > std::int64_t{1} << 32) {
    place.fail("indices times columns is above the limit of 2^32 terms");
  }
  if (huge_tensor(test_case) != nullptr) check_skipped_rows(lookup, validity_of(lookup), place);
}

std::int64_t largest_result(const Case& test_case) {
  const Samples samples = samples_of(test_case);
  const Lookup& lookup = samples.front();
  const std::int64_t bags = lookup.offsets ? lookup.offsets->count() : 0;
  const bool row_for_each_index = !lookup.bagged() || lookup.sparse ||
                                  test_case.call != kFunctionCall ||
                                  test_case.transform != Transform::None;
  const std::int64_t leading = lookup.input.rank() == 2 ? lookup.input.size(0) : 0;
  std::int64_t largest =
      std::max(row_for_each_index ? lookup.input.count() : leading, bags) * lookup.columns();
  if (samples.size() > 1) largest = std::max(largest, lookup.weight.count()) * std::ssize(samples);
  for (const Argument& argument : test_case.arguments) {
    if (const auto* tensor = std::get_if<Tensor>(&argument))
      largest = std::max(largest, storage_size(tensor->shape(), tensor->view()));
  }
  return largest;
}

bool is_small(const Features& features) {
  const bool bagged = features[feature::kBags] != kAbsent;
  return features[feature::kRows] <= small_limit(Axis::Rows) &&
         features[feature::kColumns] <= small_limit(Axis::Columns) &&
         features[feature::kBags] <= small_limit(Axis::Bags) &&
         features[bagged ? feature::kBagLength : feature::kIndices] <= small_limit(Axis::BagLength);
}

/// A case as plain lookups, from which others are derived that test the same thing.
struct Original {
  Original(const Case& test_case, ValidityOf validity_of)
      : test_case(test_case),
        validity_of(validity_of),
        samples(samples_of(test_case)),
        validity(validity_of_call(test_case, validity_of)),
        may_skip_rows(validity.has_results() && !needs_python(test_case) &&
                      test_case.call == kFunctionCall &&
                      is_floating(samples.front().weight.dtype())) {}

  bool admits(const Case& other) const {
    return misfit_of(other, validity_of).empty() &&
           validity_of_call(other, validity_of).is_same_kind_as(validity);
  }

  /// With `change` made to each sample. Null if nothing changes, or the validity does.
  template <typename Change>
  std::optional<Case> derived(const Change& change) const {
    Samples changed;
    for (const Lookup& sample : samples) {
      std::optional<Lookup> other = change(sample);
      if (!other) return std::nullopt;
      changed.push_back(*std::move(other));
    }
    std::optional<Case> other =
        changed == samples ? std::nullopt : with_samples(test_case, changed);
    return other && admits(*other) ? other : std::nullopt;
  }

  Case test_case;
  ValidityOf validity_of;
  Samples samples;
  Validity validity;
  bool may_skip_rows;
};

std::vector<Complexity> complexities_of(const Case& test_case) {
  std::vector<Complexity> complexities;
  for (const Lookup& sample : samples_of(test_case)) complexities.push_back(complexity_of(sample));
  return complexities;
}

rc::Seq<Case> shrinks(const Original& original) {
  const Lookup& lookup = original.samples.front();
  const auto broken_rule =
      static_cast<Rule>(*find_name(original.validity.broken_rule.name(), names_of<Rule>()));
  std::vector<Case> simpler = simpler_calls(original.test_case);
  std::erase_if(simpler, [&](const Case& each) { return !original.admits(each); });
  Edits edits;
  if (has_large_table(lookup) && bounds_of(lookup)) {
    add_large_table_edits(lookup, original.may_skip_rows, edits);
  } else {
    if (bounds_of(lookup)) add_first_edits_of_slow_lookup(lookup, edits);
    add_option_edits(lookup, broken_rule, edits);
    if (bounds_of(lookup)) add_skipped_row_edits(lookup, edits);
    if (bounds_of(lookup)) add_size_edits(lookup, edits);
    add_value_edits(lookup, edits);
  }
  auto edited = rc::seq::mapMaybe(
      rc::seq::fromContainer(std::move(edits)),
      [original, limit = complexities_of(original.test_case)](const Edit& edit) -> rc::Maybe<Case> {
        std::optional<Case> smaller = original.derived(edit);
        if (!smaller || complexities_of(*smaller) >= limit) return rc::Nothing;
        return *std::move(smaller);
      });
  return rc::seq::concat(rc::seq::fromContainer(std::move(simpler)), std::move(edited));
}

std::vector<Variation> variations(const Original& original) {
  const Lookup& lookup = original.samples.front();
  if (has_large_table(lookup)) return {};
  std::vector<Variation> all = neighbouring_calls(original.test_case);
  std::erase_if(all, [&](const Variation& each) { return !original.admits(each.test_case); });
  std::vector<std::vector<Neighbour>> neighbours;
  for (const Lookup& sample : original.samples) neighbours.push_back(neighbours_of(sample));
  for (std::size_t index = 0; index < neighbours.front().size(); ++index) {
    const std::optional<Feature> varied = neighbours.front()[index].varied;
    auto own = neighbours.begin();
    auto test_case = original.derived([&](const Lookup& /*sample*/) -> std::optional<Lookup> {
      const std::vector<Neighbour>& listed = *own++;
      if (listed.size() != neighbours.front().size()) return std::nullopt;
      return listed[index].lookup;
    });
    if (!test_case) continue;
    // Adding a padding row moves the others. Of one index, all modes give the same.
    all.push_back({*std::move(test_case), varied,
                   varied == Feature(feature::kPaddingIdx) && !lookup.padding_idx,
                   varied == Feature(feature::kMode) && lookup.input.count() == 1});
  }
  return all;
}

std::vector<std::optional<Case>> lookalikes(const Original& original) {
  std::vector<std::optional<Case>> all(kDifferences);
  if (!original.validity.has_results() || has_large_table(original.samples.front())) return all;
  for (int difference = 0; difference < kDifferences; ++difference) {
    Samples others;
    for (const Lookup& sample : original.samples) {
      if (auto other = lookalike_of(sample, static_cast<Difference>(difference)))
        others.push_back(*std::move(other));
    }
    if (others.size() != original.samples.size()) continue;
    const std::optional<Case> lookalike = with_samples(original.test_case, others);
    if (lookalike && misfit_of(*lookalike, original.validity_of).empty())
      all[difference] = lookalike;
  }
  return all;
}

Signature signature_of(const Definition& definition) {
  using enum ParameterType;
  std::vector<Parameter> parameters = {
      {.name = "input", .type = Indices, .required = true, .rows_of = "weight"},
      {.name = "weight",
       .type = Values,
       .required = true,
       .differentiable = true,
       .written_when = "max_norm"},
      {.name = "padding_idx", .type = Integer, .rows_of = "weight"},
      {.name = "max_norm", .type = Real},
      {.name = "norm_type", .type = Real, .default_value = 2.0},
      {.name = "scale_grad_by_freq", .type = Flag, .default_value = false},
      {.name = "sparse", .type = Flag, .default_value = false},
      {.name = "grad_output", .type = Upstream}};
  parameters.insert(parameters.begin() + 2, definition.own_parameters.begin(),
                    definition.own_parameters.end());
  std::ranges::copy(transform_parameters(definition.op), std::back_inserter(parameters));
  Signature signature = {
      .name = name_of(definition.op),
      .parameters = std::move(parameters),
      .outputs = {{.name = "output", .upstream = "grad_output"}},
      .call = {.python_module = "torch.nn.functional",
               .cpp_header = "torch/nn/functional/embedding.h",
               .cpp_function = definition.cpp_function,
               .cpp_options = definition.cpp_options,
               // Each of the two uses kernels of the other.
               .kernels = {"embedding", "embedding_backward", "embedding_dense_backward",
                           "embedding_sparse_backward", "embedding_renorm_", "embedding_bag",
                           "_embedding_bag", "_embedding_bag_forward_only",
                           "_embedding_bag_backward", "_embedding_bag_dense_backward",
                           "_embedding_bag_sparse_backward",
                           "_embedding_bag_per_sample_weights_backward"}},
      .transforms = {Transform::DoubleBackward, Transform::Jvp, Transform::Vmap,
                     Transform::PerSampleGrad, Transform::Autocast, Transform::Jagged}};
  signature.other_calls = other_calls_of(signature, definition.op);
  return signature;
}

}  // namespace

OperatorSpec lookup_spec(const Definition& definition) {
  const ValidityOf validity = definition.validity;
  OperatorSpec single = {
      .signature = signature_of(definition),
      .required = true,
      .features = lookup_features(),
      .describe = describe_call,
      .rules = names_of<Rule>(),
      .validity = [=](const Case& each) { return validity_of_call(each, validity); },
      .check = [=](const Case& each, const JsonNode& place) { check(each, validity, place); },
      .oracle = call_results,
      .largest_result = largest_result,
      .generator = definition.generator,
      .further_generators = definition.further_generators,
      .is_small = is_small,
      .shrinks = [=](const Case& each) { return shrinks({each, validity}); },
      .variations = [=](const Case& each) { return variations({each, validity}); },
      .lookalikes = [=](const Case& each) { return lookalikes({each, validity}); },
  };
  return with_sequences(std::move(single), validity);
}

}  // namespace bagcheck::lookup
