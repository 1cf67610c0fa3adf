#include "ops/embedding_bag/generator.hpp"

#include "ops/embedding_bag/rules.hpp"
#include "ops/lookup/generator/compile_generator.hpp"
#include "ops/lookup/generator/lookup_generator.hpp"
#include "ops/lookup/generator/prepared_generator.hpp"
#include "ops/lookup/generator/recipe.hpp"
#include "ops/lookup/generator/scenario_generator.hpp"
#include "ops/lookup/generator/usage_generator.hpp"
#include "ops/registry.hpp"

namespace bagcheck::embedding_bag {

using namespace lookup;

namespace {

constexpr std::array kRules = {
    Rule::IndexTooLarge,      Rule::IndexTooLarge,      Rule::IndexTooLarge,
    Rule::NegativeIndex,      Rule::NegativeIndex,      Rule::NegativeIndex,
    Rule::PaddingTooLarge,    Rule::PaddingTooNegative, Rule::TableRank,
    Rule::IntegerTable,       Rule::FloatInput,         Rule::FloatOffsets,
    Rule::InputRank,          Rule::MissingOffsets,     Rule::OffsetsWith2DInput,
    Rule::OffsetsRank,        Rule::FirstOffsetNotZero, Rule::LastOffsetTooLarge,
    Rule::NoClosingOffset,    Rule::MaxWithSparse,      Rule::MaxWithScaling,
    Rule::SampleWeightsShape, Rule::SampleWeightsDType, Rule::SampleWeightsMode,
    Rule::UnknownMode};

void restrict_choices(ChoiceSpace& space) {
  const auto is = [&](Choice choice, auto... values) {
    return values_of(space, choice, values...);
  };
  const auto is_not = [&](Choice choice, auto... values) {
    return values_except(space, choice, values...);
  };
  space.ban(is(Choice::InputRank, 0, 3) |
            is(Choice::OffsetsLayout, Layout::Gapped, Layout::Transposed));
  space.require(is(Choice::Mode, Mode::Max),
                is(Choice::Sparse, false) | is(Choice::ScaleGradByFreq, false));
  space.require(is(Choice::SampleWeights, true), is(Choice::Mode, Mode::Sum));

  const ChoiceSet plain_offsets =
      is(Choice::OffsetsLayout, Layout::Contiguous) | is(Choice::EmptyBag, EmptyBag::None);
  space.require(is(Choice::InputRank, 2), plain_offsets | is(Choice::OffsetsDType, 0) |
                                              is_not(Choice::SizeClass, SizeClass::NoIndices));
  space.require(is(Choice::SizeClass, SizeClass::NoBags),
                plain_offsets | is(Choice::GradOutputLayout, Layout::Contiguous));
  space.require(is(Choice::SizeClass, SizeClass::NoIndices),
                is_not(Choice::EmptyBag, EmptyBag::None));
  // Broadcast offsets are all 0, which puts every index into the last bag.
  space.require(
      is(Choice::OffsetsLayout, Layout::Broadcast),
      is(Choice::EmptyBag, EmptyBag::First, EmptyBag::Middle) |
          is(Choice::IncludeLastOffset, false) | is(Choice::PaddingOnlyBag, false) |
          is_not(Choice::SizeClass, SizeClass::Bags, SizeClass::Indices, SizeClass::RowUses));
}

GeneratorDefinition definition() {
  return {.op = OpName::EmbeddingBag,
          .signature = &spec().signature,
          .share = 15,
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
  static const LookupGenerator instance({.op = OpName::EmbeddingBag,
                                         .signature = &spec().signature,
                                         .share = 2,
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

}  // namespace bagcheck::embedding_bag
