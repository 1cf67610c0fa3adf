#include "ops/lookup/generator/usage_generator.hpp"

#include <algorithm>

#include "generate/draw.hpp"
#include "ops/lookup/generator/facts.hpp"
#include "ops/lookup/generator/sensitivity.hpp"
#include "ops/lookup/generator/valid_lookup.hpp"

namespace bagcheck::lookup {
namespace {

constexpr double kShareOfInvalidUsages = 0.06;

/// The options that are paired with each usage. The first ones are also covered two at a time.
constexpr std::array kCrossedChoices = {
    Choice::Mode,          Choice::Sparse,      Choice::ScaleGradByFreq,
    Choice::SampleWeights, Choice::MaxNorm,     Choice::Padding,
    Choice::DType,         Choice::Grads,       Choice::IncludeLastOffset,
    Choice::InputRank,     Choice::IndexDType,  Choice::EmptyBag,
    Choice::WeightLayout,  Choice::InputLayout, Choice::GradOutputLayout};
constexpr std::size_t kMainCrossedChoices = 5;

/// Calls `visit(own, theirs)` with the bit of each crossed value in both spaces.
template <typename Visit>
void for_each_crossed_value(const ChoiceSpace& space, const ChoiceSpace& lookups, Visit visit) {
  for (std::size_t index = 0; index < kCrossedChoices.size(); ++index) {
    const auto dimension = static_cast<std::size_t>(kCrossedChoices.at(index));
    for (std::size_t value = 0; value < lookups.dimensions()[dimension].weights.size(); ++value) {
      visit(space.bit(index + 1, value), lookups.bit(dimension, value));
    }
  }
}

/// A usage or an option goes with just those options that a lookup can have beside it.
ChoiceSpace crossed_space(Dimension usage, std::span<const ChoiceSet> allowed,
                          const ChoiceSpace& lookups) {
  std::vector<Dimension> dimensions = {std::move(usage)};
  for (const Choice choice : kCrossedChoices) {
    dimensions.push_back(lookups.dimensions()[static_cast<std::size_t>(choice)]);
    dimensions.back().main = dimensions.size() <= 1 + kMainCrossedChoices;
  }
  ChoiceSpace space(std::move(dimensions));
  const auto own_bits = [&](const ChoiceSet& set) {
    ChoiceSet bits;
    for_each_crossed_value(space, lookups,
                           [&](auto own, auto theirs) { bits.set(own, set[theirs]); });
    return bits;
  };
  for (std::size_t index = 0; index < allowed.size(); ++index) {
    space.require(ChoiceSet().set(space.bit(0, index)), own_bits(allowed[index]));
  }
  for_each_crossed_value(space, lookups, [&](auto own, auto theirs) {
    const auto beside =
        lookups.narrowed(lookups.pinned(lookups.everything(), ChoiceSet().set(theirs)));
    if (!beside) return space.ban(ChoiceSet().set(own));
    space.require(ChoiceSet().set(own), own_bits(*beside));
  });
  space.mark_masking(own_bits(lookups.masking()));
  return space;
}

}  // namespace

UsageGenerator::UsageGenerator(const GeneratorDefinition& definition, ValidityOf validity_of,
                               const Constraints& constraints)
    : definition_(definition), validity_of_(validity_of), lookups_(shared_choice_space()) {
  definition.restrict(lookups_);
  using namespace feature;
  // A table of another dtype starts as a floating one. Forward mode has tensors that require grad,
  // and no backward.
  auto aimed = constrained(lookups_, choice_facts(lookups_, definition.op),
                           constraints.apart_from({kCall, kTransform, kVmapOver, kVmapDim, kHoles,
                                                   kInvalid, kDType, kBackward}));
  if (!aimed) return;
  lookups_ = *std::move(aimed);

  std::ranges::copy_if(definition.rules, std::back_inserter(rules_),
                       [&](Rule rule) { return constraints.may_allow(kInvalid, rule); });
  only_invalid_ = !constraints.may_allow(kInvalid, Rule::None);
  for (Usage& usage : usages_of(definition.op)) {
    ChoiceSet choices = usage.choices_in(lookups_, definition.op);
    for (const DType dtype : kFloatingDTypes) {
      if (!usage.dtype && !constraints.may_allow(kDType, dtype))
        choices &= ~values_of(lookups_, Choice::DType, dtype);
    }
    const auto possible = lookups_.narrowed(choices);
    if (!possible || !constraints.may_allow(usage.features(definition.op))) continue;
    usages_.push_back(std::move(usage));
    allowed_.push_back(*possible);
  }
  if (usages_.empty()) return;
  std::vector<int> weights;
  for (const Usage& usage : usages_) {
    names_.push_back(usage.name);
    weights.push_back(usage.weight);
  }
  space_ = crossed_space({"usage", names_, std::move(weights), true}, allowed_, lookups_);
}

std::unique_ptr<CaseGenerator> UsageGenerator::within(const Constraints& constraints) const {
  return std::make_unique<UsageGenerator>(definition_, validity_of_, constraints);
}

const ChoiceSpace& UsageGenerator::choice_space() const {
  return space_ && !only_invalid_ ? *space_ : CaseGenerator::choice_space();
}

std::optional<ChoiceSet> UsageGenerator::breakable(const ChoiceSet& allowed) const {
  return lookups_.narrowed(allowed & ~values_except(lookups_, Choice::SizeClass, SizeClass::Small));
}

rc::Gen<Group> UsageGenerator::cases_of(const Usage& usage, const ChoiceSet& allowed, Rule rule,
                                        Size size, bool beyond_thresholds) const {
  return compose([this, usage, allowed, rule, size, beyond_thresholds](Draw& draw) {
    const ChoiceSet choices = draw(lookups_.any_choices(allowed));
    Recipe recipe = draw(recipe_with(lookups_, choices, definition_.op, size));
    if (auto& large = recipe.large_axis; large && beyond_thresholds)
      large->size = draw(size_beyond_thresholds(large->axis, size));
    const Lookup lookup = draw(valid_lookup(recipe));
    std::optional<Case> test_case = draw(case_using(usage, lookup, rule, *definition_.signature));
    Group group;
    if (test_case && misfit_of(*test_case, validity_of_).empty())
      group.push_back(*std::move(test_case));
    return group;
  });
}

rc::Gen<Group> UsageGenerator::random_cases(Size size) const {
  if (!space_ || (only_invalid_ && rules_.empty())) return rc::gen::just(Group());
  const double invalid_share = rules_.empty() ? 0 : only_invalid_ ? 1 : kShareOfInvalidUsages;
  return compose([this, size, invalid_share, usage = any_value_of(space_->dimensions().front()),
                  rule = rc::gen::elementOf(rules_)](Draw& draw) {
    const std::size_t index = draw(usage);
    const auto small = draw(chance(invalid_share)) ? breakable(allowed_[index]) : std::nullopt;
    return draw(cases_of(usages_[index], small.value_or(allowed_[index]),
                         small ? draw(rule) : Rule::None, size));
  });
}

std::vector<SweepTarget> UsageGenerator::sweep_targets(Size size) const {
  std::vector<SweepTarget> targets;
  const auto add = [&](const Usage& usage, const std::optional<ChoiceSet>& allowed, Rule rule,
                       bool beyond_thresholds = false) {
    const bool wanted = rule == Rule::None ? !only_invalid_ : std::ranges::count(rules_, rule) > 0;
    if (!allowed || !wanted) return;
    targets.push_back(
        {[=, this] { return cases_of(usage, *allowed, rule, size, beyond_thresholds); },
         (*allowed & lookups_.costly()).any() ? Turn::Last : Turn::Any});
  };
  for (std::size_t index = 0; index < usages_.size(); ++index) {
    for (int size_class = 0; size_class <= static_cast<int>(SizeClass::NoColumns); ++size_class) {
      const ChoiceSet others = values_except(lookups_, Choice::SizeClass, size_class);
      add(usages_[index], lookups_.narrowed(allowed_[index] & ~others), Rule::None);
    }
    // With many indices, a dense backward changes its algorithm.
    const ChoiceSet others = values_except(lookups_, Choice::SizeClass, SizeClass::Indices) |
                             values_of(lookups_, Choice::Sparse, true) |
                             values_of(lookups_, Choice::MaxNorm, true) | lookups_.masking();
    add(usages_[index], lookups_.narrowed(allowed_[index] & ~others), Rule::None, true);
    for (const Rule rule : {Rule::IndexTooLarge, Rule::NegativeIndex}) {
      // With max_norm, the rescaling may refuse the index before the lookup has to.
      for (const bool max_norm : {false, true}) {
        add(usages_[index],
            breakable(allowed_[index] & ~values_of(lookups_, Choice::MaxNorm, !max_norm)), rule);
      }
    }
  }
  // A bag must refuse the tables that only `embedding` reads.
  for (const DType dtype : {DType::Int16, DType::Int8, DType::UInt8, DType::Bool, DType::Complex64,
                            DType::Complex128}) {
    add({.dtype = dtype}, space_ ? breakable(lookups_.everything()) : std::nullopt,
        Rule::IntegerTable);
  }
  return targets;
}

rc::Gen<std::optional<Case>> UsageGenerator::covering_case(Size size,
                                                           const ChoiceSet& choices) const {
  const std::size_t index = space_->value_in(choices, 0);
  ChoiceSet allowed = allowed_[index];
  for_each_crossed_value(*space_, lookups_, [&](auto own, auto theirs) {
    if (!choices[own]) allowed.reset(theirs);
  });
  const auto possible = lookups_.narrowed(allowed);
  if (!possible) return rc::gen::just(std::optional<Case>());
  return compose(
      [this, size, index,
       cheap = lookups_.avoiding(*possible, lookups_.masking() | lookups_.costly())](Draw& draw) {
        const ChoiceSet all = draw(lookups_.any_choices(cheap));
        Recipe recipe = draw(recipe_with(lookups_, all, definition_.op, size));
        recipe.avoid_tiny_sizes = true;
        const Lookup lookup = draw(valid_lookup(recipe));
        if (!is_sensitive(lookup, recipe)) return std::optional<Case>();
        return draw(case_using(usages_[index], lookup, Rule::None, *definition_.signature));
      });
}

}  // namespace bagcheck::lookup
