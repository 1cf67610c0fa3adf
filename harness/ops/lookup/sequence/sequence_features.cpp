#include <algorithm>

#include "ops/case_features.hpp"
#include "ops/lookup/features.hpp"
#include "ops/lookup/sequence/sequence.hpp"

namespace bagcheck::lookup {
namespace {

constinit const FeatureSpec kCalls{.name = "calls", .type = FeatureType::Count};
constinit const FeatureSpec kJointBackward{
    .name = "joint_backward",
    .phrases = {"each call has its own backward", "one backward goes through several calls"},
    .implies = {&feature::kSteps}};
constinit const FeatureSpec kTiedTable{
    .name = "tied_table",
    .phrases = {"no other operator uses the table", "another operator uses the table"},
    .implies = {&feature::kSteps}};
constinit const FeatureSpec kExistingGrad{
    .name = "existing_grad",
    .phrases = {"no backward finds a .grad", "a backward adds to an existing .grad"},
    .implies = {&feature::kSteps}};
constinit const FeatureSpec kTableUpdated{
    .name = "table_updated",
    .phrases = {"the table is not updated", "the table is updated"},
    .implies = {&feature::kSteps}};
constinit const FeatureSpec kBufferRefilled{
    .name = "buffer_refilled",
    .phrases = {"no buffer is refilled", "a buffer is refilled"},
    .implies = {&feature::kSteps}};
constinit const FeatureSpec kThroughData{
    .name = "through_data",
    .phrases = {"no change goes through .data", "a change goes through .data"},
    .implies = {&feature::kSteps}};
constinit const FeatureSpec kChangedBeforeBackward{
    .name = "changed_before_backward",
    .phrases = {"nothing changes between a call and its backward",
                "a tensor changes between a call and its backward"},
    .implies = {&feature::kSteps}};
constinit const FeatureSpec kProducedInput{
    .name = "produced_input",
    .phrases = {"no input is made on the device", "an input is made on the device"},
    .implies = {&feature::kSteps}};

constinit const FeatureSpec kCallUnder{.name = "call_under",
                                       .type = FeatureType::Choice,
                                       .values = names_of<GradMode>(),
                                       .implies = {&feature::kSteps}};

/// A sequence has each flag, and the largest size, that one of its calls has.
void describe_calls(const Sequence& sequence, Features& features) {
  Features merged;
  for (const std::size_t call : sequence.steps_that(Action::Call)) {
    Features own;
    describe(from_case(sequence.state(call)), own);
    for (const Feature each : all_features()) merged.set(each, std::max(merged[each], own[each]));
  }
  for (const Feature each : all_features()) {
    if (merged[each] != kAbsent) features.set(each, merged[each]);
  }
}

void describe_change(const SequenceStep& step, Features& features) {
  if (step.action == Action::Produce) return features.set(kProducedInput, true);
  if (step.action != Action::Write) features.set(kThroughData, true);
  for (std::size_t slot = 0; slot < step.arguments.size(); ++slot) {
    if (step.gives(slot)) features.set(slot == kTableSlot ? kTableUpdated : kBufferRefilled, true);
  }
}

void describe_step(const Sequence& sequence, std::size_t index, Features& features) {
  const SequenceStep& step = sequence.step(index);
  if (step.changes_arguments()) describe_change(step, features);
  features.set(kCallUnder, std::max(features[kCallUnder], static_cast<std::int64_t>(step.under)));
  if (step.action == Action::Tie) features.set(kTiedTable, true);
  if (sequence.precedes_backward(index)) features.set(kChangedBeforeBackward, true);
  const auto ends_here = [&](std::size_t call) { return sequence.backward_of(call) == index; };
  if (std::ranges::count_if(sequence.steps_that(Action::Call), ends_here) > 1) {
    features.set(kJointBackward, true);
  }
  for (std::size_t slot = 0; slot < step.arguments.size(); ++slot) {
    if (const Tensor* tensor = step.tensor(slot)) describe_values(*tensor, features);
    if (step.action != Action::Backward) continue;
    const std::size_t before = sequence.sources_of_gradient(slot, index).size();
    if (before > 0 && sequence.sources_of_gradient(slot, index + 1).size() > before) {
      features.set(kExistingGrad, true);
    }
  }
}

}  // namespace

std::vector<Feature> sequence_features() {
  return {kCalls,         kJointBackward,  kTiedTable,   kExistingGrad,
          kTableUpdated,  kBufferRefilled, kThroughData, kChangedBeforeBackward,
          kProducedInput, kCallUnder};
}

void describe_sequence(const Sequence& sequence, Features& features) {
  describe_calls(sequence, features);
  for (const Feature each : sequence_features()) features.set(each, false);
  features.set(kCalls, sequence.steps_that(Action::Call).size());
  for (std::size_t index = 0; index < sequence.size(); ++index)
    describe_step(sequence, index, features);
}

}  // namespace bagcheck::lookup
