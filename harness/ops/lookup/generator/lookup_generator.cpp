#include "ops/lookup/generator/lookup_generator.hpp"

#include <set>

#include "generate/draw.hpp"
#include "ops/lookup/features.hpp"
#include "ops/lookup/generator/facts.hpp"
#include "ops/lookup/generator/idioms.hpp"
#include "ops/lookup/generator/refill.hpp"
#include "ops/lookup/generator/sensitivity.hpp"
#include "ops/lookup/generator/sweep.hpp"
#include "ops/lookup/generator/valid_lookup.hpp"
#include "ops/lookup/generator/violations.hpp"

namespace bagcheck::lookup {
namespace {

constexpr double kInvalidShare = 0.05;
constexpr double kLookalikeShare = 0.06;
/// Under constraints, every possible case may miss a size.
constexpr int kAttemptsAtASize = 200;

void make_huge(const HugeTable& table, Lookup& lookup) {
  lookup.weight = lookup.weight.with_skipped_rows(table.elements / lookup.columns() + 1);
  if (lookup.weight.full_shape().front() > std::numeric_limits<std::int32_t>::max()) {
    lookup.input = lookup.input.with_dtype(DType::Int64);
  }
}

Recipe common_recipe(Recipe recipe, Draw& draw) {
  // The hard values are as frequent as the plain ones here.
  recipe.values = static_cast<Values>(draw(between(0, static_cast<std::int64_t>(Values::Extreme))));
  return draw(as_in_a_model(recipe, /*terms=*/1 << 16));
}

}  // namespace

LookupGenerator::LookupGenerator(const GeneratorDefinition& definition)
    : definition_(definition),
      space_(shared_choice_space()),
      rules_(definition.rules.begin(), definition.rules.end()) {
  definition.restrict(space_);
  if (!definition.common_idioms) return;
  space_.ban(uncommon_choices(space_));
  space_.ban(~*space_.narrowed(space_.everything()));
}

std::unique_ptr<CaseGenerator> LookupGenerator::within(const Constraints& constraints) const {
  auto aimed = std::make_unique<LookupGenerator>(*this);
  const auto is_unwanted = [&](Rule rule) {
    return !constraints.may_allow(feature::kInvalid, rule);
  };
  std::erase_if(aimed->rules_, is_unwanted);
  // An invalid case is made from a valid one. Where there is none, breaking a rule may still give
  // what is asked for, such as an integer table.
  auto space = constrained(space_, choice_facts(space_, definition_.op),
                           constraints.apart_from({feature::kInvalid}));
  aimed->only_invalid_ = !space || is_unwanted(Rule::None);
  if (space) aimed->space_ = *std::move(space);
  return aimed;
}

rc::Gen<std::optional<Case>> LookupGenerator::refilled(const Case& test_case) const {
  return rc::gen::map(with_new_contents(from_case(test_case)),
                      [this](const Lookup& lookup) { return std::optional(case_of(lookup)); });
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
  if (only_invalid_ && rules_.empty()) return rc::gen::just(Group());
  const ChoiceSet breakable = Target{Rule::None}.allowed_in(space_).value_or(space_.everything());
  const double invalid_share = rules_.empty() ? 0 : only_invalid_ ? 1 : kInvalidShare;
  return compose([this, size, invalid_share,
                  choices = space_.any_choices(only_invalid_ ? breakable : space_.everything()),
                  rule = rc::gen::elementOf(rules_)](Draw& draw) {
    const ChoiceSet chosen = draw(choices);
    Recipe recipe = draw(recipe_with(space_, chosen, definition_.op, size));
    if (definition_.common_idioms) recipe = common_recipe(recipe, draw);
    const Lookup lookup = draw(valid_lookup(recipe));
    if (recipe.size_class <= SizeClass::Small && draw(chance(invalid_share))) {
      return alone(draw(violating(lookup, draw(rule))));
    }
    if (recipe.size_class == SizeClass::Small && draw(chance(kLookalikeShare))) {
      return after_lookalike(lookup, static_cast<Difference>(draw(between(0, kDifferences - 1))));
    }
    return alone(lookup);
  });
}

std::vector<SweepTarget> LookupGenerator::sweep_targets(Size size) const {
  if (definition_.common_idioms) return {};
  const std::set<Rule> distinct(rules_.begin(), rules_.end());
  const std::vector<Rule> rules(distinct.begin(), distinct.end());
  std::vector<SweepTarget> targets;
  for (const Target& target : targets_of(space_, definition_.op, rules, size)) {
    if (only_invalid_ && !std::holds_alternative<Rule>(target.what)) continue;
    if (!target.allowed_in(space_)) continue;
    targets.push_back({[this, target, size] { return cases_for(target, size); }, target.turn});
  }
  return targets;
}

rc::Gen<Lookup> LookupGenerator::lookup_for(const Target& target, Size size) const {
  return compose([this, target, size](Draw& draw) {
    const auto choices = space_.any_choices(*target.allowed_in(space_));
    const auto* large = std::get_if<LargeAxis>(&target.what);
    for (int attempt = 1;; ++attempt) {
      Recipe recipe = draw(recipe_with(space_, draw(choices), definition_.op, size));
      recipe.avoid_tiny_sizes = true;
      if (large != nullptr) recipe.large_axis = *large;
      if (const auto* shape = std::get_if<ModelShape>(&target.what)) {
        recipe.medium = shape->sizes;
        recipe.skewed = true;
      }
      if (std::holds_alternative<ParallelViolation>(target.what))
        recipe.medium = {
            .rows = 16, .columns = 128, .bags = size == Size::Small ? 6 : 64, .bag_length = 8};
      Lookup lookup = draw(valid_lookup(recipe));
      // A view that needs room, or a bag of padding, can move the size off the threshold.
      if (large == nullptr || features_of(lookup)[feature_of(large->axis)] == large->size ||
          attempt == kAttemptsAtASize) {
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
    if (const auto* parallel = std::get_if<ParallelViolation>(&target.what)) {
      lookup = draw(violating(lookup, parallel->rule));
      lookup.threads = 2;
    }
    if (const auto* table = std::get_if<HugeTable>(&target.what)) make_huge(*table, lookup);
    if (const auto* shape = std::get_if<ModelShape>(&target.what)) {
      // An address that overflows does so first in the last row.
      std::vector<double> indices = lookup.input.values();
      indices.back() = static_cast<double>(lookup.rows() - 1);
      lookup.input = lookup.input.with_values(std::move(indices));
      lookup.weight =
          lookup.weight.with_skipped_rows(shape->table_rows - lookup.rows()).with_spread_rows(true);
    }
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
