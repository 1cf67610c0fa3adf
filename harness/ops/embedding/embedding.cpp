#include "ops/embedding/embedding.hpp"

#include "ops/lookup/lookup_operator.hpp"
#include "ops/lookup/rules.hpp"

namespace bagcheck {
namespace lookup::embedding {
namespace {

constexpr std::array<Parameter, 8> kParameters = {{{"input", ParameterType::Indices, true},
                                                   {"weight", ParameterType::Table, true},
                                                   {"padding_idx", ParameterType::Integer},
                                                   {"max_norm", ParameterType::Real},
                                                   {"norm_type", ParameterType::Real},
                                                   {"scale_grad_by_freq", ParameterType::Flag},
                                                   {"sparse", ParameterType::Flag},
                                                   {"grad_output", ParameterType::Upstream}}};

constexpr std::array kRules = {Rule::IndexTooLarge, Rule::IndexTooLarge,   Rule::NegativeIndex,
                               Rule::NegativeIndex, Rule::PaddingTooLarge, Rule::PaddingTooNegative,
                               Rule::TableRank,     Rule::FloatInput};

Validity validity(const Lookup& lookup) {
  if (const auto objection = check_table_and_input(lookup)) return *objection;
  if (const auto objection = check_index_range(lookup)) return *objection;
  return standing_of_valid(lookup);
}

void restrict(ChoiceSpace& space) {
  const auto is = [&](Knob knob, auto... values) { return values_of(space, knob, values...); };
  const auto only = [&](Knob knob, auto value) { space.ban(values_except(space, knob, value)); };
  only(Knob::Mode, Mode::Sum);
  only(Knob::SampleWeights, false);
  only(Knob::IncludeLastOffset, false);
  only(Knob::OffsetsDType, 0);
  only(Knob::EmptyBag, EmptyBag::None);
  only(Knob::PaddingOnlyBag, false);
  only(Knob::OffsetsLayout, Layout::Contiguous);
  only(Knob::SampleWeightsLayout, Layout::Contiguous);
  space.ban(is(Knob::Grads, Grads::SampleWeights, Grads::Both) |
            is(Knob::Bulk, Bulk::Bags, Bulk::BagLength, Bulk::NoBags));

  space.require(
      is(Knob::InputRank, 0),
      is(Knob::Bulk, Bulk::Small, Bulk::Columns, Bulk::Rows, Bulk::NoColumns) |
          is(Knob::InputLayout, Layout::Contiguous, Layout::Offset) |
          values_except(space, Knob::GradOutputLayout, Layout::Gapped, Layout::Transposed));
  space.require(is(Knob::Bulk, Bulk::NoIndices), is(Knob::GradOutputLayout, Layout::Contiguous));
}

}  // namespace
}  // namespace lookup::embedding

const Operator& embedding_operator() {
  using namespace lookup::embedding;
  static const lookup::LookupOperator instance(
      {OpName::Embedding, {"embedding", kParameters}, /*share=*/1, kRules, validity, restrict});
  return instance;
}

}  // namespace bagcheck
