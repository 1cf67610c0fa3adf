#include "ops/embedding/generator.hpp"

#include "ops/lookup/generator/recipe.hpp"

namespace bagcheck::lookup::embedding {

void restrict_choices(ChoiceSpace& space) {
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

}  // namespace bagcheck::lookup::embedding
