#include "ops/lookup/generator/generator.hpp"

#include "ops/lookup/features.hpp"
#include "ops/lookup/generator/build.hpp"
#include "ops/lookup/generator/sharpness.hpp"
#include "ops/lookup/generator/violations.hpp"

namespace bagcheck::lookup {
namespace {

constexpr double kInvalidShare = 0.05;
constexpr double kTwinShare = 0.06;

std::optional<Axis> axis_of(Bulk bulk) {
  return bulk <= Bulk::RowUses ? std::optional(static_cast<Axis>(bulk)) : std::nullopt;
}

Recipe sized_recipe(const Generator& generator, const ChoiceSet& choices, SplitMix& random) {
  Recipe recipe = recipe_of(generator.space, choices, generator.op);
  recipe.limit = generator.limit;
  if (const auto axis = axis_of(recipe.bulk)) {
    recipe.extent = {*axis, random_size(*axis, generator.limit, random)};
  }
  if (recipe.bulk == Bulk::Medium) recipe.proportions = random_proportions(generator.limit, random);
  return recipe;
}

std::vector<Lookup> with_twin(const Lookup& lookup, Difference difference) {
  if (auto twin = twin_of(lookup, difference)) return {*std::move(twin), lookup};
  return {lookup};
}

/// The choices that a kind of target needs.
struct Needs {
  const ChoiceSpace& space;

  ChoiceSet operator()(const Extent& extent) const {
    return values_of(space, Knob::Bulk, extent.axis);
  }
  ChoiceSet operator()(Rule /*rule*/) const { return {}; }
  ChoiceSet operator()(Difference /*difference*/) const {
    return values_of(space, Knob::Bulk, Bulk::Small);
  }
  ChoiceSet operator()(Unimplemented /*tag*/) const {
    return values_of(space, Knob::ScaleGradByFreq, true);
  }
  ChoiceSet operator()(const HugeTable& /*table*/) const {
    return values_of(space, Knob::Bulk, Bulk::Small) |
           values_of(space, Knob::DType, DType::Float16, DType::BFloat16) |
           values_of(space, Knob::WeightLayout, Layout::Contiguous) |
           values_of(space, Knob::Autograd, Autograd::Once) |
           values_of(space, Knob::Values, Values::Integers);
  }
};

/// The largest size of the axis, once for each family of kernels, in a dtype that can count so far.
void add_largest_targets(const ChoiceSpace& space, Axis axis, std::vector<Target>& targets) {
  const auto is = [&](Knob knob, auto... values) { return values_of(space, knob, values...); };
  const Extent largest{axis, std::ranges::max(threshold_sizes(axis, Size::All))};
  for (const ChoiceSet& family :
       {is(Knob::Sparse, true) | is(Knob::SampleWeights, true) | is(Knob::Grads, Grads::Both),
        is(Knob::Mode, Mode::Mean) | is(Knob::ScaleGradByFreq, true) |
            values_except(space, Knob::Padding, Padding::None),
        is(Knob::Mode, Mode::Max)}) {
    const ChoiceSet possible = family & space.everything();
    if (possible.none()) continue;
    targets.push_back({largest, possible | is(Knob::DType, DType::Float32, DType::Float64) |
                                    is(Knob::Values, Values::Integers)});
  }
}

void add_rule_targets(const ChoiceSpace& space, Rule rule, std::vector<Target>& targets) {
  // Each kernel checks indices and offsets for itself; the frontend checks the rest once.
  const bool per_kernel = rule == Rule::IndexTooLarge || rule == Rule::NegativeIndex ||
                          rule == Rule::FirstOffsetNotZero || rule == Rule::LastOffsetTooLarge;
  const auto last = static_cast<std::size_t>(per_kernel ? Knob::Bulk : Knob::DType);
  for (std::size_t knob = 0; knob <= last; ++knob) {
    for (std::size_t value = 0; value < space.dimensions()[knob].weights.size(); ++value) {
      const ChoiceSet pinned = ChoiceSet().set(space.bit(knob, value));
      if ((pinned & space.everything()).any()) targets.push_back({rule, pinned});
    }
  }
}

}  // namespace

bool Target::is_costly() const {
  const auto* extent = std::get_if<Extent>(&what);
  return (extent != nullptr && extent->size > 1025) || std::holds_alternative<HugeTable>(what);
}

std::vector<Target> sweep_targets(const ChoiceSpace& space, std::span<const Rule> rules,
                                  Size size) {
  std::vector<Target> targets;
  for (const Axis axis :
       {Axis::Columns, Axis::Rows, Axis::Bags, Axis::BagLength, Axis::Indices, Axis::RowUses}) {
    if ((values_of(space, Knob::Bulk, axis) & space.everything()).none()) continue;
    for (const std::int64_t extent : threshold_sizes(axis, size)) {
      // Between the sizes of exploration and those of covering, options would seldom meet.
      const std::size_t repeats = extent > 512 && extent < 4000 ? 3 : 1;
      targets.insert(targets.end(), repeats, {Extent{axis, extent}});
    }
    // Covering takes only the rows so far.
    if (size != Size::Small && axis != Axis::Rows) add_largest_targets(space, axis, targets);
  }
  for (const Rule rule : rules) add_rule_targets(space, rule, targets);
  for (const Grads grads : {Grads::None, Grads::Weight, Grads::Both}) {
    const ChoiceSet pinned = values_of(space, Knob::Grads, grads);
    for (int difference = 0; difference < kDifferences; ++difference) {
      targets.insert(targets.end(), 2, {static_cast<Difference>(difference), pinned});
    }
    targets.insert(targets.end(), 8, {Unimplemented(), pinned});
  }
  if (size == Size::Huge) {
    for (const bool sparse : {false, true}) {
      targets.push_back({HugeTable{std::int64_t{1} << 31}, values_of(space, Knob::Sparse, sparse)});
    }
    targets.push_back(
        {HugeTable{std::int64_t{1} << 32}, values_of(space, Knob::Grads, Grads::None)});
  }
  return targets;
}

std::vector<Lookup> Generator::explore(const ChoiceSet& allowed, SplitMix& random) const {
  const Recipe recipe = sized_recipe(*this, space.draw(allowed, random), random);
  std::vector<Lookup> group;
  group.push_back(build(recipe, random));
  const Lookup& lookup = group.front();
  if (recipe.bulk <= Bulk::Small && random.chance(kInvalidShare)) {
    return {violating(lookup, random.pick(rules), random)};
  }
  if (recipe.bulk == Bulk::Small && random.chance(kTwinShare)) {
    return with_twin(lookup, static_cast<Difference>(random.between(0, kDifferences - 1)));
  }
  return group;
}

std::vector<Lookup> Generator::hit(const Target& target, SplitMix& random) const {
  const ChoiceSet degenerate =
      values_of(space, Knob::Bulk, Bulk::NoIndices, Bulk::NoBags, Bulk::NoColumns);
  ChoiceSet allowed = *space.narrowed(
      space.pinned(space.everything() & ~degenerate, std::visit(Needs{space}, target.what)));
  allowed = space.narrowed(space.pinned(allowed, target.pinned)).value_or(allowed);
  allowed = space.narrowed(allowed & ~(space.blunt() & ~target.pinned)).value_or(allowed);

  Recipe recipe = sized_recipe(*this, space.draw(allowed, random), random);
  recipe.roomy = true;
  if (const auto* extent = std::get_if<Extent>(&target.what)) recipe.extent = *extent;
  Lookup lookup = build(recipe, random);
  // A view that needs room, or a bag of padding, can move the size off the threshold.
  if (std::holds_alternative<Extent>(target.what) &&
      features_of(lookup, Rule::None)[feature_of(recipe.extent->axis)] != recipe.extent->size) {
    return hit(target, random);
  }
  if (const auto* rule = std::get_if<Rule>(&target.what)) return {violating(lookup, *rule, random)};
  if (const auto* difference = std::get_if<Difference>(&target.what)) {
    return with_twin(lookup, *difference);
  }
  if (std::holds_alternative<Unimplemented>(target.what)) lookup.sparse = true;
  if (const auto* huge = std::get_if<HugeTable>(&target.what)) {
    lookup.skipped_rows = huge->elements / lookup.columns() + 1;
    if (lookup.skipped_rows + lookup.rows() > std::numeric_limits<std::int32_t>::max()) {
      lookup.input = lookup.input.with_dtype(DType::Int64);
    }
  }
  return {lookup};
}

std::optional<Lookup> Generator::cover(const ChoiceSet& choices, SplitMix& random) const {
  Recipe recipe = sized_recipe(*this, choices, random);
  recipe.roomy = true;
  if (recipe.extent) {
    recipe.extent->size = size_beyond_thresholds(recipe.extent->axis, limit, random);
  }
  Lookup lookup = build(recipe, random);
  return is_sharp(lookup, recipe) ? std::optional(std::move(lookup)) : std::nullopt;
}

}  // namespace bagcheck::lookup
