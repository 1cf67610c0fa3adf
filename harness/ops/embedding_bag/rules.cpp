#include "ops/embedding_bag/rules.hpp"

#include <algorithm>

namespace bagcheck::embedding_bag {

using namespace lookup;

namespace {

std::optional<Validity> check_shapes(const Lookup& lookup) {
  const std::int64_t rank = lookup.input.rank();
  if (rank != 1 && rank != 2) return refusal(Rule::InputRank, "the input is neither 1-D nor 2-D");
  if (rank == 2 && lookup.offsets) {
    return refusal(Rule::OffsetsWith2DInput, "2-D input has offsets");
  }
  if (rank == 1 && !lookup.offsets) {
    return refusal(Rule::MissingOffsets, "1-D input has no offsets");
  }
  if (rank == 1 && lookup.offsets->rank() != 1) {
    return refusal(Rule::OffsetsRank, "offsets is not 1-D");
  }
  if (lookup.sample_weights && lookup.sample_weights->shape() != lookup.input.shape()) {
    return refusal(Rule::SampleWeightsShape, "per_sample_weights is not shaped like the input");
  }
  return std::nullopt;
}

std::optional<Validity> check_dtypes_and_mode(const Lookup& lookup) {
  if (lookup.mode == Mode::Invalid) return refusal(Rule::UnknownMode, "the mode is unknown");
  if (!is_floating(lookup.weight.dtype())) {
    return refusal(Rule::IntegerTable, "the table is not floating");
  }
  if (lookup.offsets && is_floating(lookup.offsets->dtype())) {
    return refusal(Rule::FloatOffsets, "the offsets are not integers");
  }
  if (lookup.sample_weights && lookup.mode != Mode::Sum) {
    return refusal(Rule::SampleWeightsMode, "only sum takes per_sample_weights");
  }
  if (lookup.sample_weights && lookup.sample_weights->dtype() != lookup.weight.dtype()) {
    return refusal(Rule::SampleWeightsDType, "per_sample_weights has another dtype than the table");
  }
  if (lookup.mode == Mode::Max && lookup.sparse) {
    return refusal(Rule::MaxWithSparse, "max has no sparse gradient");
  }
  if (lookup.mode == Mode::Max && lookup.scale_grad_by_freq) {
    return refusal(Rule::MaxWithScaling, "max does not take scale_grad_by_freq");
  }
  return std::nullopt;
}

std::optional<Validity> check_bags(const Lookup& lookup) {
  const auto disputed = [](Rule rule, std::string_view reason) {
    return Validity{Requirement::Disputed, rule, reason};
  };
  if (!lookup.offsets) {
    if (lookup.input.size(1) > 0) return std::nullopt;
    return Validity{Requirement::Open, Rule::None,
                    "2-D input with bags of length 0 raises only by accident"};
  }
  const std::vector<double>& offsets = lookup.offsets->values();
  const auto count = static_cast<double>(lookup.input.count());
  if (offsets.empty()) {
    if (lookup.include_last_offset) {
      return refusal(Rule::NoClosingOffset, "the closing offset is missing");
    }
    return count == 0
               ? std::nullopt
               : std::optional(disputed(Rule::IndicesWithoutBags, "there are indices but no bags"));
  }
  if (offsets.front() != 0) {
    return Validity{Requirement::Refuse, Rule::FirstOffsetNotZero, "the first offset is not 0",
                    true};
  }
  if (offsets.back() > count) {
    return Validity{Requirement::Refuse, Rule::LastOffsetTooLarge,
                    "the last offset is past the input", true};
  }
  if (!std::ranges::is_sorted(offsets)) {
    return disputed(Rule::DecreasingOffsets, "the offsets decrease");
  }
  if (lookup.include_last_offset && offsets.back() < count) {
    return disputed(Rule::IndicesAfterClosingOffset, "indices are left after the closing offset");
  }
  return std::nullopt;
}

}  // namespace

Validity validity(const Lookup& lookup) {
  for (const auto check : {check_shapes, check_table_and_input, check_dtypes_and_mode, check_bags,
                           check_index_range}) {
    if (const auto objection = check(lookup)) return *objection;
  }
  return validity_within_rules(lookup);
}

}  // namespace bagcheck::embedding_bag
