#include "ops/lookup/lookup_spec.hpp"

#include <fmt/format.h>
#include <rapidcheck.h>

#include <set>

#include "ops/lookup/features.hpp"
#include "ops/lookup/generator/lookalike.hpp"
#include "ops/lookup/generator/sizes.hpp"
#include "ops/lookup/oracle/oracle.hpp"
#include "ops/lookup/shrinker/complexity.hpp"
#include "ops/lookup/shrinker/shrinker.hpp"
#include "ops/lookup/shrinker/variations.hpp"

namespace bagcheck::lookup {
namespace {

/// Also where the call must be refused, as shrinking cuts the gradient along with the bags.
bool has_misshapen_upstream(const Lookup& lookup) {
  return lookup.grad_output && bounds_of(lookup) &&
         lookup.grad_output->shape() != output_shape(lookup);
}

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

using ValidityOf = Validity (*)(const Lookup&);

void check(const Lookup& lookup, const Validity& validity, const JsonNode& place) {
  if (lookup.weight.skipped_rows() > 0) check_skipped_rows(lookup, validity, place);
  if (has_misshapen_upstream(lookup)) {
    place.fail(fmt::format("grad_output has the shape {}, but the output has {}",
                           shape_text(lookup.grad_output->shape()),
                           shape_text(output_shape(lookup))));
  }
  if (validity.has_results() && lookup.grad_output &&
      lookup.grad_output->dtype() != lookup.weight.dtype()) {
    place.fail(
        fmt::format("grad_output must have the table's dtype, {}", name_of(lookup.weight.dtype())));
  }
}

std::int64_t largest_result(const Case& test_case) {
  const Lookup lookup = from_case(test_case);
  const std::int64_t bags = lookup.offsets ? lookup.offsets->count() : 0;
  const bool row_for_each_index = !lookup.bagged() || lookup.sparse ||
                                  test_case.call != kFunctionCall ||
                                  test_case.transform != Transform::None;
  const std::int64_t leading = lookup.input.rank() == 2 ? lookup.input.size(0) : 0;
  std::int64_t largest =
      std::max(row_for_each_index ? lookup.input.count() : leading, bags) * lookup.columns();
  for_each_tensor(lookup, [&](const Tensor& tensor) {
    largest = std::max(largest, storage_size(tensor.shape(), tensor.view()));
  });
  return largest;
}

bool is_small(const Features& features) {
  const bool bagged = features[feature::kBags] != kAbsent;
  return features[feature::kRows] <= small_limit(Axis::Rows) &&
         features[feature::kColumns] <= small_limit(Axis::Columns) &&
         features[feature::kBags] <= small_limit(Axis::Bags) &&
         features[bagged ? feature::kBagLength : feature::kIndices] <= small_limit(Axis::BagLength);
}

/// A case as a lookup, from which others are derived that test the same thing.
struct Original {
  Original(const Case& test_case, ValidityOf validity_of)
      : signature(test_case.signature),
        validity_of(validity_of),
        lookup(from_case(test_case)),
        validity(validity_of(lookup)),
        may_skip_rows(validity.has_results() && !needs_python(test_case) &&
                      test_case.call == kFunctionCall && is_floating(lookup.weight.dtype())) {}

  /// Null if it is of another validity.
  std::optional<Case> derived(const Lookup& other) const {
    if (has_misshapen_upstream(other) || !validity_of(other).is_same_kind_as(validity))
      return std::nullopt;
    return to_case(other, *signature);
  }

  const Signature* signature;
  ValidityOf validity_of;
  Lookup lookup;
  Validity validity;
  bool may_skip_rows;
};

rc::Seq<Case> shrinks(const Original& original) {
  const Lookup& lookup = original.lookup;
  const auto broken_rule =
      static_cast<Rule>(*find_name(original.validity.broken_rule.name(), names_of<Rule>()));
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
  return rc::seq::mapMaybe(
      rc::seq::fromContainer(std::move(edits)),
      [original, limit = complexity_of(lookup)](const Edit& edit) -> rc::Maybe<Case> {
        const auto candidate = edit(original.lookup);
        if (!candidate || *candidate == original.lookup) return rc::Nothing;
        std::optional<Case> smaller = original.derived(*candidate);
        if (!smaller || complexity_of(*candidate) >= limit) return rc::Nothing;
        return *std::move(smaller);
      });
}

std::vector<Variation> variations(const Original& original) {
  const Lookup& lookup = original.lookup;
  std::vector<Variation> all;
  if (has_large_table(lookup)) return all;
  for (const auto& [other, varied] : neighbours_of(lookup)) {
    if (auto test_case = original.derived(other)) {
      // Adding a padding row moves the others. Of one index, all modes give the same.
      all.push_back({*std::move(test_case), varied,
                     varied == Feature(feature::kPaddingIdx) && !lookup.padding_idx,
                     varied == Feature(feature::kMode) && lookup.input.count() == 1});
    }
  }
  return all;
}

std::vector<std::optional<Case>> lookalikes(const Original& original) {
  std::vector<std::optional<Case>> all(kDifferences);
  if (!original.validity.has_results() || has_large_table(original.lookup)) return all;
  for (int difference = 0; difference < kDifferences; ++difference) {
    if (const auto lookalike = lookalike_of(original.lookup, static_cast<Difference>(difference))) {
      all[difference] = to_case(*lookalike, *original.signature);
    }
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
  return {.name = definition.name,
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
                               "_embedding_bag_per_sample_weights_backward"}}};
}

}  // namespace

OperatorSpec lookup_spec(const Definition& definition) {
  const ValidityOf validity = definition.validity;
  return {
      .signature = signature_of(definition),
      .in_version_1 = true,
      .version_1_dtypes = definition.version_1_dtypes,
      .features = lookup_features(),
      .describe = [](const Case& each, Features& features) { describe(from_case(each), features); },
      .rules = names_of<Rule>(),
      .validity = [=](const Case& each) { return validity(from_case(each)); },
      .check =
          [=](const Case& each, const JsonNode& place) {
            const Lookup lookup = from_case(each);
            check(lookup, validity(lookup), place);
          },
      .oracle =
          [](const Case& each, Accumulator accumulator) {
            return oracle_results(from_case(each), accumulator);
          },
      .largest_result = largest_result,
      .generator = definition.generator,
      .further_generators = {definition.idiom_generator},
      .is_small = is_small,
      .shrinks = [=](const Case& each) { return shrinks({each, validity}); },
      .variations = [=](const Case& each) { return variations({each, validity}); },
      .lookalikes = [=](const Case& each) { return lookalikes({each, validity}); },
  };
}

}  // namespace bagcheck::lookup
