#include "ops/embedding_bag/generator.hpp"

#include "ops/lookup/generator/recipe.hpp"

namespace bagcheck::lookup::embedding_bag {

void restrict_choices(ChoiceSpace& space) {
  const auto is = [&](Knob knob, auto... values) { return values_of(space, knob, values...); };
  const auto is_not = [&](Knob knob, auto... values) {
    return values_except(space, knob, values...);
  };
  space.ban(is(Knob::InputRank, 0, 3) |
            is(Knob::OffsetsLayout, Layout::Gapped, Layout::Transposed));
  space.require(is(Knob::Mode, Mode::Max),
                is(Knob::Sparse, false) | is(Knob::ScaleGradByFreq, false));
  space.require(is(Knob::SampleWeights, true), is(Knob::Mode, Mode::Sum));

  const ChoiceSet plain_offsets =
      is(Knob::OffsetsLayout, Layout::Contiguous) | is(Knob::EmptyBag, EmptyBag::None);
  space.require(is(Knob::InputRank, 2),
                plain_offsets | is(Knob::OffsetsDType, 0) | is_not(Knob::Bulk, Bulk::NoIndices));
  space.require(is(Knob::Bulk, Bulk::NoBags),
                plain_offsets | is(Knob::GradOutputLayout, Layout::Contiguous));
  space.require(is(Knob::Bulk, Bulk::NoIndices), is_not(Knob::EmptyBag, EmptyBag::None));
  // Broadcast offsets are all 0, which puts every index into the last bag.
  space.require(is(Knob::OffsetsLayout, Layout::Broadcast),
                is(Knob::EmptyBag, EmptyBag::First, EmptyBag::Middle) |
                    is(Knob::IncludeLastOffset, false) | is(Knob::PaddingOnlyBag, false) |
                    is_not(Knob::Bulk, Bulk::Bags, Bulk::Indices, Bulk::RowUses));
}

}  // namespace bagcheck::lookup::embedding_bag
