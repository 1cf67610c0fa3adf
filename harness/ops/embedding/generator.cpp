#include "ops/embedding/generator.hpp"

#include "ops/embedding/rules.hpp"
#include "ops/lookup/generator/compile_generator.hpp"
#include "ops/lookup/generator/lookup_generator.hpp"
#include "ops/lookup/generator/prepared_generator.hpp"
#include "ops/lookup/generator/recipe.hpp"
#include "ops/lookup/generator/scenario_generator.hpp"
#include "ops/lookup/generator/usage_generator.hpp"
#include "ops/registry.hpp"

namespace bagcheck::embedding {

using namespace lookup;

namespace {

constexpr std::array kRules = {Rule::IndexTooLarge, Rule::IndexTooLarge,   Rule::NegativeIndex,
                               Rule::NegativeIndex, Rule::PaddingTooLarge, Rule::PaddingTooNegative,
                               Rule::TableRank,     Rule::FloatInput};

void restrict_choices(ChoiceSpace& space) {
  const auto is = [&](Choice choice, auto... values) {
    return values_of(space, choice, values...);
  };
  const auto only = [&](Choice choice, auto value) {
    space.ban(values_except(space, choice, value));
  };
  only(Choice::Mode, Mode::Sum);
  only(Choice::SampleWeights, false);
  only(Choice::IncludeLastOffset, false);
  only(Choice::OffsetsDType, 0);
  only(Choice::EmptyBag, EmptyBag::None);
  only(Choice::PaddingOnlyBag, false);
  only(Choice::OffsetsLayout, Layout::Contiguous);
  only(Choice::SampleWeightsLayout, Layout::Contiguous);
  space.ban(is(Choice::Grads, Grads::SampleWeights, Grads::Both) |
            is(Choice::SizeClass, SizeClass::Bags, SizeClass::BagLength, SizeClass::NoBags));

  space.require(
      is(Choice::InputRank, 0),
      is(Choice::SizeClass, SizeClass::Small, SizeClass::Columns, SizeClass::Rows,
         SizeClass::NoColumns) |
          is(Choice::InputLayout, Layout::Contiguous, Layout::Offset) |
          values_except(space, Choice::GradOutputLayout, Layout::Gapped, Layout::Transposed));
  space.require(is(Choice::SizeClass, SizeClass::NoIndices),
                is(Choice::GradOutputLayout, Layout::Contiguous));
}

GeneratorDefinition definition() {
  return {.op = OpName::Embedding,
          .signature = &spec().signature,
          .share = 5,
          .usage_share = 4,
          .rules = kRules,
          .restrict = restrict_choices};
}

}  // namespace

const CaseGenerator& generator() {
  static const LookupGenerator instance(definition());
  return instance;
}

const CaseGenerator& usage_generator() {
  static const UsageGenerator instance(definition(), validity);
  return instance;
}

const CaseGenerator& idiom_generator() {
  static const LookupGenerator instance({.op = OpName::Embedding,
                                         .signature = &spec().signature,
                                         .share = 1,
                                         .restrict = restrict_choices,
                                         .common_idioms = true});
  return instance;
}

const CaseGenerator& scenario_generator() {
  static const ScenarioGenerator instance(definition(), validity);
  return instance;
}

const CaseGenerator& prepared_generator() {
  static const PreparedGenerator instance(definition(), validity);
  return instance;
}

const CaseGenerator& compile_generator() {
  static const CompileGenerator instance(definition(), validity);
  return instance;
}

}  // namespace bagcheck::embedding
