#include "ops/lookup/generator/scenario_generator.hpp"

#include <algorithm>

#include "generate/draw.hpp"
#include "ops/lookup/generator/valid_lookup.hpp"
#include "ops/lookup/sequence/sequence.hpp"

namespace bagcheck::lookup {
namespace {

constexpr std::array kScenarioMix = {
    Scenario::Deterministic,   Scenario::TwoCalls,      Scenario::TwoCalls,
    Scenario::TiedTable,       Scenario::ExistingGrad,  Scenario::ChangedBeforeBackward,
    Scenario::UpdatedTable,    Scenario::UpdatedTable,  Scenario::RefilledBuffers,
    Scenario::RefilledBuffers, Scenario::ProducedInput, Scenario::TrainingLoop,
    Scenario::EvaluationFirst};

std::vector<SizeClass> size_mix_of(Scenario scenario) {
  using enum SizeClass;
  if (scenario != Scenario::Deterministic) return {Small, Small, Small, Medium};
  // Kernels turn to atomic additions where a sum is long.
  return {Small, Small, Small, Medium, Medium, RowUses, RowUses, BagLength, Indices, Columns};
}

ChoiceSet unfit_for(Scenario scenario, const ChoiceSpace& space) {
  const auto is = [&](Choice choice, auto... values) {
    return values_of(space, choice, values...);
  };
  ChoiceSet unfit = is(Choice::InputRank, 0) | is(Choice::Values, Values::NonFinite);
  if (scenario == Scenario::Deterministic) return unfit;
  unfit |= is(Choice::Autograd, Autograd::Twice);
  for (const Choice layout : {Choice::WeightLayout, Choice::InputLayout, Choice::OffsetsLayout,
                              Choice::SampleWeightsLayout}) {
    unfit |= is(layout, Layout::Broadcast);
  }
  const bool rewrites_table =
      scenario == Scenario::UpdatedTable || scenario == Scenario::TrainingLoop;
  if (!rewrites_table) unfit |= is(Choice::MaxNorm, true);
  if (scenario == Scenario::TiedTable || scenario == Scenario::ExistingGrad ||
      scenario == Scenario::ChangedBeforeBackward || scenario == Scenario::EvaluationFirst) {
    unfit |= is(Choice::Grads, Grads::None) | is(Choice::Autograd, Autograd::Off);
  }
  if (scenario == Scenario::TiedTable) unfit |= is(Choice::Grads, Grads::SampleWeights);
  return unfit;
}

Features features_of(Scenario scenario) {
  Features known;
  known.set(feature::kDeterministic, scenario == Scenario::Deterministic);
  known.set(feature::kSteps, scenario != Scenario::Deterministic);
  return known;
}

}  // namespace

ScenarioGenerator::ScenarioGenerator(const GeneratorDefinition& definition, ValidityOf validity_of,
                                     const Constraints& constraints)
    : definition_(definition),
      validity_of_(validity_of),
      lookups_(LookupGenerator(definition)
                   .within(constraints.apart_from({feature::kDeterministic, feature::kSteps})
                               .apart_from(sequence_features()))) {
  const ChoiceSpace& space = lookups_->choice_space();
  if (space.dimensions().empty()) return;
  for (const Scenario scenario : kScenarioMix) {
    if (!constraints.may_allow(features_of(scenario))) continue;
    for (const SizeClass size_class : size_mix_of(scenario)) {
      const ChoiceSet unfit =
          unfit_for(scenario, space) | values_except(space, Choice::SizeClass, size_class);
      if (const auto choices = space.narrowed(space.everything() & ~unfit))
        varieties_.push_back({scenario, *choices});
    }
    const ChoiceSet unfit = unfit_for(scenario, space) | uncommon_choices(space);
    if (const auto choices = space.narrowed(space.everything() & ~unfit))
      varieties_.insert(varieties_.end(), 2, {scenario, *choices, true});
  }
}

std::unique_ptr<CaseGenerator> ScenarioGenerator::within(const Constraints& constraints) const {
  return std::make_unique<ScenarioGenerator>(definition_, validity_of_, constraints);
}

rc::Gen<Group> ScenarioGenerator::cases_of(const Variety& variety, Size size) const {
  const ChoiceSpace& space = lookups_->choice_space();
  return compose(
      [this, &space, variety, size, choices = space.any_choices(variety.choices)](Draw& draw) {
        const ChoiceSet chosen = draw(choices);
        Recipe recipe = draw(recipe_with(space, chosen, definition_.op, size));
        if (variety.as_in_a_model)
          recipe = draw(as_in_a_model(recipe, /*terms=*/1 << 15, variety.proportions));
        if (variety.proportions == Proportions::ManyIndices) recipe.batch = BatchPattern::HotRow;
        recipe.avoid_tiny_sizes = true;
        if (auto& large = recipe.large_axis; large && draw(chance(0.25))) {
          large->size = draw(size_beyond_thresholds(large->axis, size));
        }
        // It means nothing there, and older releases of PyTorch crash on it.
        if (recipe.input_rank == 2) recipe.include_last_offset = false;
        const Lookup lookup = draw(valid_lookup(recipe));
        Group group = {draw(case_around(lookup, variety.scenario, *definition_.signature))};
        const bool fits =
            group.front().steps.empty() || sequence_misfit(group.front(), validity_of_).empty();
        return fits ? group : Group();
      });
}

std::vector<SweepTarget> ScenarioGenerator::sweep_targets(Size size) const {
  std::vector<SweepTarget> targets = determinism_targets(size);
  std::ranges::move(serving_targets(size), std::back_inserter(targets));
  return targets;
}

/// Inference on tensors that change between calls: that is where a backend keeps prepared copies.
std::vector<SweepTarget> ScenarioGenerator::serving_targets(Size size) const {
  constexpr std::size_t kCasesOfAVariety = 8;
  const ChoiceSpace& space = lookups_->choice_space();
  std::vector<SweepTarget> targets;
  for (Variety variety : varieties_) {
    if (!variety.as_in_a_model || (variety.scenario != Scenario::UpdatedTable &&
                                   variety.scenario != Scenario::RefilledBuffers)) {
      continue;
    }
    const auto choices =
        space.narrowed(variety.choices & ~values_except(space, Choice::Grads, Grads::None));
    if (!choices) continue;
    variety.choices = *choices;
    // A copy of the table pays only if that is large, and one of the indices if they are many.
    const bool of_table = variety.scenario == Scenario::UpdatedTable;
    variety.proportions = of_table ? Proportions::LargeTable : Proportions::ManyIndices;
    targets.insert(targets.end(), kCasesOfAVariety,
                   {[this, variety, size] { return cases_of(variety, size); }});
  }
  return targets;
}

/// Each backward kernel, at each kind of long sum: that is where a kernel turns to atomics.
std::vector<SweepTarget> ScenarioGenerator::determinism_targets(Size size) const {
  const auto model = std::ranges::find_if(varieties_, [](const Variety& each) {
    return each.scenario == Scenario::Deterministic && each.as_in_a_model;
  });
  if (model == varieties_.end()) return {};
  const ChoiceSpace& space = lookups_->choice_space();
  const auto other_than = [&](Choice choice, auto... values) {
    return values_except(space, choice, values...);
  };
  const ChoiceSet trains_table = other_than(Choice::Grads, Grads::Weight, Grads::Both);
  std::vector<SweepTarget> targets;
  for (const ChoiceSet& kernel : {trains_table | other_than(Choice::Sparse, false) |
                                      other_than(Choice::Mode, Mode::Sum, Mode::Mean),
                                  trains_table | other_than(Choice::Sparse, true),
                                  trains_table | other_than(Choice::Mode, Mode::Max),
                                  other_than(Choice::Grads, Grads::Both)}) {
    for (const DType dtype :
         {DType::Float32, DType::Float32, DType::Float32, DType::Float16, DType::BFloat16}) {
      const auto choices =
          space.narrowed(model->choices & ~kernel & ~other_than(Choice::DType, dtype) &
                         ~other_than(Choice::Autograd, Autograd::Once));
      for (const Proportions proportions : {Proportions::ManyIndices, Proportions::Wide}) {
        if (!choices) continue;
        const Variety variety{Scenario::Deterministic, *choices, true, proportions};
        targets.push_back({[this, variety, size] { return cases_of(variety, size); }});
      }
    }
  }
  return targets;
}

rc::Gen<Group> ScenarioGenerator::random_cases(Size size) const {
  if (varieties_.empty()) return rc::gen::just(Group());
  std::vector<rc::Gen<Group>> generators;
  generators.reserve(varieties_.size());
  for (const Variety& variety : varieties_) generators.push_back(cases_of(variety, size));
  return rc::gen::join(rc::gen::elementOf(std::move(generators)));
}

}  // namespace bagcheck::lookup
