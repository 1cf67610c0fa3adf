#include "ops/lookup/generator/facts.hpp"

#include "generate/dtypes.hpp"
#include "ops/lookup/generator/recipe.hpp"
#include "ops/lookup/sequence/sequence.hpp"

namespace bagcheck::lookup {
namespace {

class FactList {
 public:
  explicit FactList(const ChoiceSpace& space) : space_(space) {}

  template <typename Value>
  void add(const ChoiceSet& choices, Feature feature, Value value) {
    facts_.push_back({choices, feature, static_cast<std::int64_t>(value)});
  }
  void add_range(const ChoiceSet& choices, Feature feature, std::int64_t least, std::int64_t most) {
    facts_.push_back({choices, feature, least, most});
  }
  /// The choice and the feature number their values alike.
  void add_same(Choice choice, Feature feature) {
    const Dimension& dimension = space_.dimensions()[static_cast<std::size_t>(choice)];
    for (std::size_t value = 0; value < dimension.weights.size(); ++value) {
      add(values_of(space_, choice, value), feature, value);
    }
  }
  /// The flag is set with these values of the choice, and with no others.
  template <typename... Value>
  void add_flag(Feature flag, Choice choice, Value... values) {
    add(values_of(space_, choice, values...), flag, true);
    add(values_except(space_, choice, values...), flag, false);
  }

  std::vector<ChoiceFact> take() && { return std::move(facts_); }

 private:
  const ChoiceSpace& space_;
  std::vector<ChoiceFact> facts_;
};

void add_option_facts(const ChoiceSpace& space, FactList& facts) {
  using namespace feature;
  for (const auto& [choice, same] : std::to_array<std::pair<Choice, Feature>>(
           {{Choice::DType, kDType},
            {Choice::Sparse, kSparse},
            {Choice::ScaleGradByFreq, kScaleGradByFreq},
            {Choice::Padding, kPaddingIdx},
            {Choice::SampleWeights, kPerSampleWeights},
            {Choice::IncludeLastOffset, kIncludeLastOffset},
            {Choice::MaxNorm, kMaxNorm},
            {Choice::InputRank, kInputRank},
            {Choice::NormType, kNormType},
            {Choice::Autograd, kAutograd},
            {Choice::WeightLayout, kWeightLayout},
            {Choice::InputLayout, kInputLayout},
            {Choice::OffsetsLayout, kOffsetsLayout},
            {Choice::SampleWeightsLayout, kPerSampleWeightsLayout},
            {Choice::GradOutputLayout, kGradOutputLayout}})) {
    facts.add_same(choice, same);
  }
  for (std::size_t value = 0; value < kIndexDTypes.size(); ++value) {
    facts.add(values_of(space, Choice::IndexDType, value), kIndexDType, kIndexDTypes.at(value));
  }
  facts.add_flag(kWeightGrad, Choice::Grads, Grads::Weight, Grads::Both);
  facts.add_flag(kPerSampleWeightsGrad, Choice::Grads, Grads::SampleWeights, Grads::Both);
  facts.add(values_of(space, Choice::Grads, Grads::None), kBackward, false);
  facts.add(values_of(space, Choice::Autograd, Autograd::Off), kBackward, false);
  facts.add(values_except(space, Choice::Grads, Grads::None) |
                values_except(space, Choice::Autograd, Autograd::Off),
            kBackward, true);
  facts.add(values_of(space, Choice::Padding, Padding::None), kPaddingUsed, false);
  facts.add(values_of(space, Choice::Padding, Padding::None), kPaddingOnlyBag, false);
  facts.add(values_of(space, Choice::PaddingOnlyBag, true), kPaddingOnlyBag, true);
  facts.add_flag(kEmptyBag, Choice::EmptyBag, EmptyBag::First, EmptyBag::Middle, EmptyBag::Last);
  facts.add(values_of(space, Choice::EmptyBag, EmptyBag::First), kEmptyFirstBag, true);
  facts.add(values_of(space, Choice::EmptyBag, EmptyBag::Middle), kEmptyMiddleBag, true);
  facts.add(values_of(space, Choice::EmptyBag, EmptyBag::Last), kEmptyLastBag, true);
  facts.add_flag(kNonFiniteValues, Choice::Values, Values::Poisoned, Values::NonFinite);
  facts.add_flag(kNegativeZero, Choice::Values, Values::SignedZeros);
}

void add_size_facts(const ChoiceSpace& space, FactList& facts) {
  using enum SizeClass;
  constexpr std::int64_t kMostInASmallCase = 64;
  const auto sized = [&](auto... classes) {
    return values_of(space, Choice::SizeClass, classes...);
  };
  facts.add(sized(NoIndices, NoBags), feature::kIndices, 0);
  facts.add(sized(NoColumns), feature::kColumns, 0);
  facts.add_range(values_except(space, Choice::SizeClass, NoIndices, NoBags), feature::kIndices, 1,
                  kUnbounded);
  facts.add_range(values_except(space, Choice::SizeClass, NoColumns), feature::kColumns, 1,
                  kUnbounded);
  for (const SizeAxis axis :
       {SizeAxis::Columns, SizeAxis::Rows, SizeAxis::Indices, SizeAxis::RowUses}) {
    facts.add_range(sized(Small, NoIndices, NoBags, NoColumns), feature_of(axis), 0,
                    kMostInASmallCase);
  }
}

void add_bag_facts(const ChoiceSpace& space, FactList& facts) {
  facts.add_same(Choice::Mode, feature::kMode);
  facts.add(values_of(space, Choice::InputRank, 2), feature::kOffsetsDType, kAbsent);
  for (std::size_t value = 0; value < kIndexDTypes.size(); ++value) {
    facts.add(
        values_of(space, Choice::OffsetsDType, value) | values_of(space, Choice::InputRank, 1),
        feature::kOffsetsDType, kIndexDTypes.at(value));
  }
  facts.add(values_of(space, Choice::SizeClass, SizeClass::NoBags), feature::kBags, 0);
  for (const SizeAxis axis : {SizeAxis::Bags, SizeAxis::BagLength}) {
    facts.add_range(values_of(space, Choice::SizeClass, SizeClass::Small), feature_of(axis), 1, 24);
  }
}

}  // namespace

std::vector<ChoiceFact> choice_facts(const ChoiceSpace& space, OpName op) {
  FactList facts(space);
  facts.add({}, feature::kOp, op);
  facts.add({}, feature::kInvalid, Rule::None);
  facts.add({}, feature::kCall, feature::kCall.plain);
  facts.add({}, feature::kTransform, Transform::None);
  facts.add({}, feature::kDeterministic, false);
  facts.add({}, feature::kSteps, false);
  for (const Feature of_steps : sequence_features()) facts.add({}, of_steps, kAbsent);
  add_option_facts(space, facts);
  add_size_facts(space, facts);
  if (op == OpName::EmbeddingBag) {
    add_bag_facts(space, facts);
  } else {
    for (const Feature absent : std::to_array<Feature>(
             {feature::kMode, feature::kOffsetsDType, feature::kBags, feature::kBagLength})) {
      facts.add({}, absent, kAbsent);
    }
  }
  return std::move(facts).take();
}

}  // namespace bagcheck::lookup
