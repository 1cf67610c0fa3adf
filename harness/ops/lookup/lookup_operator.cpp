#include "ops/lookup/lookup_operator.hpp"

#include <fmt/format.h>
#include <rapidcheck.h>

#include <set>

#include "model/limits.hpp"
#include "ops/lookup/complexity.hpp"
#include "ops/lookup/features.hpp"
#include "ops/lookup/oracle.hpp"
#include "ops/lookup/shrinker.hpp"
#include "ops/lookup/variations.hpp"

namespace bagcheck::lookup {
namespace {

/// Also where the call must be refused, as shrinking cuts the gradient along with the bags.
bool has_misshapen_upstream(const Lookup& lookup) {
  return lookup.grad_output && bounds_of(lookup) &&
         lookup.grad_output->shape() != output_shape(lookup);
}

void check_skipped_rows(const Lookup& lookup, const Standing& standing, const JsonNode& place) {
  constexpr double kLargestTable = 0x1p36;
  const auto rows = static_cast<double>(lookup.skipped_rows + lookup.rows());
  if (!standing.has_results() || lookup.weight.view() != contiguous_view(lookup.weight.shape())) {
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
    : definition_(definition), space_(shared_choice_space()) {
  definition.restrict(space_);
  const std::set<Rule> distinct(definition.rules.begin(), definition.rules.end());
  const std::vector<Rule> rules(distinct.begin(), distinct.end());
  for (std::size_t size = 0; size < targets_.size(); ++size) {
    targets_.at(size) = sweep_targets(space_, rules, static_cast<Size>(size));
  }
}

void LookupOperator::check(const Case& test_case, const JsonNode& place) const {
  if (largest_result(test_case) > limits::kElements) {
    place.fail(fmt::format("indices or bags times columns is above the limit of {} elements",
                           limits::kElements));
  }
  const Lookup lookup = lookup_of(test_case);
  const Standing standing = definition_.standing(lookup);
  if (lookup.skipped_rows > 0) check_skipped_rows(lookup, standing, place);
  if (has_misshapen_upstream(lookup)) {
    place.fail(fmt::format("grad_output has the shape {}, but the output has {}",
                           shape_text(lookup.grad_output->shape()),
                           shape_text(output_shape(lookup))));
  }
  if (standing.has_results() && lookup.grad_output &&
      lookup.grad_output->dtype() != lookup.weight.dtype()) {
    place.fail(
        fmt::format("grad_output must have the table's dtype, {}", name_of(lookup.weight.dtype())));
  }
}

Features LookupOperator::features(const Case& test_case) const {
  const Lookup lookup = lookup_of(test_case);
  return features_of(lookup, definition_.standing(lookup).broken_rule);
}

Truth LookupOperator::oracle(const Case& test_case, Accumulator accumulator) const {
  const Lookup lookup = lookup_of(test_case);
  Truth truth{definition_.standing(lookup), {}};
  if (truth.standing.has_results()) truth.results = expected_results(lookup, accumulator);
  return truth;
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

Drawn LookupOperator::draw(const Aim& aim, SplitMix& random) const {
  const Generator generator{space_, definition_.op, definition_.rules, aim.size};
  Drawn drawn;
  if (aim.purpose == Aim::Purpose::Cover) {
    const ChoiceSet choices = space_.draw(aim.allowed, random);
    if (const auto lookup = generator.cover(choices, random)) drawn = {{case_of(*lookup)}, choices};
    return drawn;
  }
  for (const Lookup& lookup : aim.purpose == Aim::Purpose::Sweep
                                  ? generator.hit(targets(aim.size).at(aim.target), random)
                                  : generator.explore(aim.allowed, random)) {
    drawn.group.push_back(case_of(lookup));
  }
  return drawn;
}

rc::Gen<Drawn> LookupOperator::generator(const Aim& aim) const {
  // Sizes are named choices, so RapidCheck's own size plays no part.
  return [this, aim](const rc::Random& source, int /*size*/) {
    return rc::shrinkable::lambda([this, aim, source] {
      SplitMix random(rc::Random(source).next());
      return draw(aim, random);
    });
  };
}

bool LookupOperator::stands_like(const Lookup& lookup, const Standing& standing) const {
  const Standing own = definition_.standing(lookup);
  if (has_misshapen_upstream(lookup)) return false;
  if (own.duty == Duty::Compute && standing.has_results()) return true;
  return own.duty == standing.duty && own.broken_rule == standing.broken_rule &&
         own.reason == standing.reason;
}

rc::Seq<Case> LookupOperator::shrinks(const Case& test_case) const {
  const Lookup lookup = lookup_of(test_case);
  const Standing standing = definition_.standing(lookup);
  Edits edits;
  add_option_edits(lookup, standing.broken_rule, edits);
  if (bounds_of(lookup)) add_size_edits(lookup, edits);
  add_value_edits(lookup, edits);
  return rc::seq::mapMaybe(
      rc::seq::fromContainer(std::move(edits)),
      [this, lookup, standing, limit = complexity_of(lookup)](const Edit& edit) -> rc::Maybe<Case> {
        const auto candidate = edit(lookup);
        if (!candidate || *candidate == lookup || !stands_like(*candidate, standing) ||
            complexity_of(*candidate) >= limit) {
          return rc::Nothing;
        }
        return case_of(*candidate);
      });
}

std::vector<Variation> LookupOperator::variations(const Case& test_case) const {
  const Lookup lookup = lookup_of(test_case);
  const Standing standing = definition_.standing(lookup);
  std::vector<Variation> variations;
  for (const Neighbour& neighbour : neighbours_of(lookup)) {
    if (stands_like(neighbour.lookup, standing)) {
      variations.push_back({case_of(neighbour.lookup), neighbour.varied});
    }
  }
  return variations;
}

std::vector<std::optional<Case>> LookupOperator::twins(const Case& test_case) const {
  const Lookup lookup = lookup_of(test_case);
  std::vector<std::optional<Case>> twins(kDifferences);
  if (!definition_.standing(lookup).has_results()) return twins;
  for (int difference = 0; difference < kDifferences; ++difference) {
    if (const auto twin = twin_of(lookup, static_cast<Difference>(difference))) {
      twins[difference] = case_of(*twin);
    }
  }
  return twins;
}

}  // namespace bagcheck::lookup
