#include "ops/lookup/generator/lookup_generator.hpp"

#include <set>

#include "generate/draw.hpp"
#include "ops/lookup/features.hpp"
#include "ops/lookup/generator/sensitivity.hpp"
#include "ops/lookup/generator/sweep.hpp"
#include "ops/lookup/generator/valid_lookup.hpp"
#include "ops/lookup/generator/violations.hpp"

namespace bagcheck::lookup {
namespace {

constexpr double kInvalidShare = 0.05;
constexpr double kLookalikeShare = 0.06;

void make_huge(const HugeTable& table, Lookup& lookup) {
  lookup.weight = lookup.weight.with_skipped_rows(table.elements / lookup.columns() + 1);
  if (lookup.weight.full_shape().front() > std::numeric_limits<std::int32_t>::max()) {
    lookup.input = lookup.input.with_dtype(DType::Int64);
  }
}

}  // namespace

LookupGenerator::LookupGenerator(const GeneratorDefinition& definition)
    : definition_(definition), space_(shared_choice_space()) {
  definition.restrict(space_);
}

Group LookupGenerator::alone(const Lookup& lookup) const {
  // A braced list would copy the case.
  Group group;
  group.push_back(case_of(lookup));
  return group;
}

Group LookupGenerator::after_lookalike(const Lookup& lookup, Difference difference) const {
  const auto lookalike = lookalike_of(lookup, difference);
  return lookalike ? Group{case_of(*lookalike), case_of(lookup)} : alone(lookup);
}

rc::Gen<Group> LookupGenerator::random_cases(Size size) const {
  return compose([this, size, choices = space_.any_choices(space_.everything()),
                  rule = rc::gen::elementOf(std::vector(definition_.rules.begin(),
                                                        definition_.rules.end()))](Draw& draw) {
    const ChoiceSet chosen = draw(choices);
    const Recipe recipe = draw(recipe_with(space_, chosen, definition_.op, size));
    const Lookup lookup = draw(valid_lookup(recipe));
    if (recipe.size_class <= SizeClass::Small && draw(chance(kInvalidShare))) {
      return alone(draw(violating(lookup, draw(rule))));
    }
    if (recipe.size_class == SizeClass::Small && draw(chance(kLookalikeShare))) {
      return after_lookalike(lookup, static_cast<Difference>(draw(between(0, kDifferences - 1))));
    }
    return alone(lookup);
  });
}

std::vector<SweepTarget> LookupGenerator::sweep_targets(Size size) const {
  const std::set<Rule> distinct(definition_.rules.begin(), definition_.rules.end());
  const std::vector<Rule> rules(distinct.begin(), distinct.end());
  std::vector<SweepTarget> targets;
  for (const Target& target : targets_of(space_, rules, size)) {
    targets.push_back(
        {[this, target, size] { return cases_for(target, size); }, target.is_costly()});
  }
  return targets;
}

rc::Gen<Lookup> LookupGenerator::lookup_for(const Target& target, Size size) const {
  return compose([this, target, size](Draw& draw) {
    const auto choices = space_.any_choices(target.allowed_in(space_));
    const auto* large = std::get_if<LargeAxis>(&target.what);
    while (true) {
      Recipe recipe = draw(recipe_with(space_, draw(choices), definition_.op, size));
      recipe.avoid_tiny_sizes = true;
      if (large != nullptr) recipe.large_axis = *large;
      Lookup lookup = draw(valid_lookup(recipe));
      // A view that needs room, or a bag of padding, can move the size off the threshold.
      if (large == nullptr || features_of(lookup)[feature_of(large->axis)] == large->size) {
        return lookup;
      }
    }
  });
}

rc::Gen<Group> LookupGenerator::cases_for(const Target& target, Size size) const {
  return compose([this, target, size](Draw& draw) {
    Lookup lookup = draw(lookup_for(target, size));
    if (const auto* difference = std::get_if<Difference>(&target.what)) {
      return after_lookalike(lookup, *difference);
    }
    if (const auto* rule = std::get_if<Rule>(&target.what)) lookup = draw(violating(lookup, *rule));
    if (const auto* table = std::get_if<HugeTable>(&target.what)) make_huge(*table, lookup);
    if (std::holds_alternative<Unimplemented>(target.what)) lookup.sparse = true;
    return alone(lookup);
  });
}

rc::Gen<std::optional<Case>> LookupGenerator::covering_case(Size size,
                                                            const ChoiceSet& choices) const {
  return compose([this, size, choices](Draw& draw) {
    Recipe recipe = draw(recipe_with(space_, choices, definition_.op, size));
    recipe.avoid_tiny_sizes = true;
    if (auto& large = recipe.large_axis)
      large->size = draw(size_beyond_thresholds(large->axis, size));
    const Lookup lookup = draw(valid_lookup(recipe));
    return is_sensitive(lookup, recipe) ? std::optional(case_of(lookup)) : std::nullopt;
  });
}

}  // namespace bagcheck::lookup
