#include "ops/lookup/lookup_operator.hpp"

#include <fmt/format.h>
#include <rapidcheck.h>

#include <set>

#include "ops/lookup/features.hpp"
#include "ops/lookup/generator/lookalike.hpp"
#include "ops/lookup/oracle/oracle.hpp"
#include "ops/lookup/shrinker/complexity.hpp"
#include "ops/lookup/shrinker/shrinker.hpp"
#include "ops/lookup/shrinker/variations.hpp"
#include "support/limits.hpp"

namespace bagcheck::lookup {
namespace {

/// Also where the call must be refused, as shrinking cuts the gradient along with the bags.
bool has_misshapen_upstream(const Lookup& lookup) {
  return lookup.grad_output && bounds_of(lookup) &&
         lookup.grad_output->shape() != output_shape(lookup);
}

void check_skipped_rows(const Lookup& lookup, const Validity& validity, const JsonNode& place) {
  constexpr double kLargestTable = 0x1p36;
  const auto rows = static_cast<double>(lookup.skipped_rows + lookup.rows());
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

}  // namespace

LookupOperator::LookupOperator(const Definition& definition)
    : definition_(definition),
      generator_({definition.op, &definition_.signature, definition.share, definition.rules,
                  definition.restrict}) {}

void LookupOperator::check(const Case& test_case, const JsonNode& place) const {
  if (largest_result(test_case) > limits::kElements) {
    place.fail(fmt::format("indices or bags times columns is above the limit of {} elements",
                           limits::kElements));
  }
  const Lookup lookup = lookup_of(test_case);
  const Validity validity = definition_.validity(lookup);
  if (lookup.skipped_rows > 0) check_skipped_rows(lookup, validity, place);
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

Features LookupOperator::features(const Case& test_case) const {
  const Lookup lookup = lookup_of(test_case);
  return features_of(lookup, definition_.validity(lookup).broken_rule);
}

OracleResult LookupOperator::oracle(const Case& test_case, Accumulator accumulator) const {
  const Lookup lookup = lookup_of(test_case);
  OracleResult oracle{definition_.validity(lookup), {}};
  if (oracle.validity.has_results()) oracle.results = oracle_results(lookup, accumulator);
  return oracle;
}

std::int64_t LookupOperator::largest_result(const Case& test_case) const {
  const Lookup lookup = lookup_of(test_case);
  const std::int64_t bags = lookup.offsets ? lookup.offsets->count() : 0;
  std::int64_t largest = std::max(lookup.input.count(), bags) * lookup.columns();
  for_each_tensor(lookup, [&](const Tensor& tensor) {
    largest = std::max(largest, storage_size(tensor.shape(), tensor.view()));
  });
  return largest;
}

bool LookupOperator::has_same_validity(const Lookup& lookup, const Validity& validity) const {
  const Validity own = definition_.validity(lookup);
  if (has_misshapen_upstream(lookup)) return false;
  if (own.requirement == Requirement::Compute && validity.has_results()) return true;
  return own.requirement == validity.requirement && own.broken_rule == validity.broken_rule &&
         own.reason == validity.reason;
}

rc::Seq<Case> LookupOperator::shrinks(const Case& test_case) const {
  const Lookup lookup = lookup_of(test_case);
  const Validity validity = definition_.validity(lookup);
  Edits edits;
  add_option_edits(lookup, validity.broken_rule, edits);
  if (bounds_of(lookup)) add_size_edits(lookup, edits);
  add_value_edits(lookup, edits);
  return rc::seq::mapMaybe(
      rc::seq::fromContainer(std::move(edits)),
      [this, lookup, validity, limit = complexity_of(lookup)](const Edit& edit) -> rc::Maybe<Case> {
        const auto candidate = edit(lookup);
        if (!candidate || *candidate == lookup || !has_same_validity(*candidate, validity) ||
            complexity_of(*candidate) >= limit) {
          return rc::Nothing;
        }
        return case_of(*candidate);
      });
}

std::vector<Variation> LookupOperator::variations(const Case& test_case) const {
  const Lookup lookup = lookup_of(test_case);
  const Validity validity = definition_.validity(lookup);
  std::vector<Variation> variations;
  for (const Neighbour& neighbour : neighbours_of(lookup)) {
    if (has_same_validity(neighbour.lookup, validity)) {
      variations.push_back({case_of(neighbour.lookup), neighbour.varied});
    }
  }
  return variations;
}

std::vector<std::optional<Case>> LookupOperator::twins(const Case& test_case) const {
  const Lookup lookup = lookup_of(test_case);
  std::vector<std::optional<Case>> twins(kDifferences);
  if (!definition_.validity(lookup).has_results()) return twins;
  for (int difference = 0; difference < kDifferences; ++difference) {
    if (const auto twin = lookalike_of(lookup, static_cast<Difference>(difference))) {
      twins[difference] = case_of(*twin);
    }
  }
  return twins;
}

}  // namespace bagcheck::lookup
