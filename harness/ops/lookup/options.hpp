#pragma once

#include "support/names.hpp"

// The enums of lookups, whose names are those of case files and conditions.
namespace bagcheck::lookup {

/// Invalid stands for any name that PyTorch does not know, and must refuse.
BOOST_DEFINE_ENUM_CLASS(Mode, Sum, Mean, Max, Invalid)
BOOST_DEFINE_ENUM_CLASS(OpName, EmbeddingBag, Embedding)
/// Where the function under vmap finds the samples' dimension. A case has it first in any event.
BOOST_DEFINE_ENUM_CLASS(VmapDim, First, Last)
/// The neighbours of a compiled lookup: what makes its indices, and what takes its result. The
/// runner undoes both outside the compiled function.
BOOST_DEFINE_ENUM_CLASS(ComputedIndices, None, Offset, Mask)
BOOST_DEFINE_ENUM_CLASS(Consumer, None, View, Scale, Sum, Matmul)
BOOST_DEFINE_ENUM_CLASS(Padding, None, First, Last, Inner, Negative)
BOOST_DEFINE_ENUM_CLASS(NormType, Two, One, Infinity, Other)
constexpr std::string_view irregular_name(NormType value) {
  switch (value) {
    case NormType::Two:
      return "2";
    case NormType::One:
      return "1";
    case NormType::Infinity:
      return "inf";
    default:
      return {};
  }
}

/// The rule of PyTorch that a case breaks.
BOOST_DEFINE_ENUM_CLASS(Rule, None, IndexTooLarge, NegativeIndex, PaddingTooLarge,
                        PaddingTooNegative, TableRank, IntegerTable, FloatInput, FloatOffsets,
                        InputRank, MissingOffsets, OffsetsWith2DInput, OffsetsRank,
                        FirstOffsetNotZero, LastOffsetTooLarge, NoClosingOffset, MaxWithSparse,
                        MaxWithScaling, SampleWeightsShape, SampleWeightsDType, SampleWeightsMode,
                        UnknownMode,
                        // Disputed upstream: not enforced, and what they compute is not judged.
                        IndicesWithoutBags, DecreasingOffsets, IndicesAfterClosingOffset)
constexpr std::string_view irregular_name(Rule value) {
  switch (value) {
    case Rule::PaddingTooLarge:
      return "padding_idx_too_large";
    case Rule::PaddingTooNegative:
      return "padding_idx_too_negative";
    case Rule::OffsetsWith2DInput:
      return "offsets_with_2d_input";
    case Rule::MaxWithScaling:
      return "max_with_scale_grad_by_freq";
    case Rule::SampleWeightsShape:
      return "per_sample_weights_shape";
    case Rule::SampleWeightsDType:
      return "per_sample_weights_dtype";
    case Rule::SampleWeightsMode:
      return "per_sample_weights_mode";
    default:
      return {};
  }
}

}  // namespace bagcheck::lookup
