#include <algorithm>

#include "ops/lookup/sequence/sequence.hpp"
#include "support/limits.hpp"

namespace bagcheck::lookup {
namespace {

void drop_steps(Case& whole, std::size_t first, std::size_t end) {
  whole.steps.erase(whole.steps.begin() + static_cast<std::ptrdiff_t>(first),
                    whole.steps.begin() + static_cast<std::ptrdiff_t>(end));
}

/// Edits the lookup of each step. A step takes from it what it gave before, and what it must add.
void edit_states(Case& whole, const LookupEdit& edit) {
  const Sequence sequence(whole);
  const auto edited = [&](const Case& state) {
    const Lookup lookup = from_case(state);
    return to_case(edit(lookup).value_or(lookup), *state.signature);
  };
  whole.arguments = edited(sequence.start()).arguments;
  for (std::size_t index = 0; SequenceStep& step : whole.steps) {
    const Case state = edited(sequence.state(index++));
    for (std::size_t slot = 0; slot < step.arguments.size(); ++slot) {
      const Tensor* tensor = state.tensor(slot);
      if (step.action == Action::Call) {
        if (step.gives(slot) || (step.gives(0) && tensor != nullptr &&
                                 whole.parameter(slot).bag_marks != BagMarks::None))
          step.arguments[slot] = state.value_of(slot);
      } else if (step.gives(slot) && tensor != nullptr) {
        step.arguments[slot] = tensor->with_grad(false).with_layout(Layout::Contiguous);
      }
    }
  }
}

void add_fewer_steps(const Sequence& sequence, Edits& edits) {
  for (const std::size_t call : sequence.steps_that(Action::Call)) {
    edits.emplace_back([state = sequence.state(call)](Case& each) {
      each.arguments = state.arguments;
      each.autograd = state.autograd;
      each.steps.clear();
    });
  }
  for (std::size_t length = sequence.size() - 1; length > 0; --length) {
    for (std::size_t first = 0; first + length <= sequence.size(); ++first) {
      if (length <= 2 || first == 0 || first + length == sequence.size())
        edits.emplace_back([=](Case& each) { drop_steps(each, first, first + length); });
    }
  }
  for (std::size_t index = 0; index + 1 < sequence.size(); ++index) {
    if (!sequence.step(index).changes_arguments()) continue;
    if (index > 0 && sequence.step(index + 1).action != Action::Call) continue;
    // The case, or else the next call, gets these values in new tensors.
    edits.emplace_back([index, state = sequence.state(index == 0 ? 0 : index + 1)](Case& each) {
      std::vector<Argument>& heir = index == 0 ? each.arguments : each.steps[index + 1].arguments;
      for (std::size_t slot = 0; slot < heir.size(); ++slot) {
        if (each.steps[index].gives(slot)) heir[slot] = state.arguments[slot];
      }
      drop_steps(each, index, index + 1);
    });
  }
}

void add_plainer_steps(const Sequence& sequence, std::size_t index, Edits& edits) {
  const SequenceStep& step = sequence.step(index);
  if (step.action > Action::Write)
    edits.emplace_back([=](Case& each) { each.steps[index].action = Action::Write; });
  for (const GradMode mode : {GradMode::Usual, GradMode::NoGrad}) {
    if (mode < step.under) edits.emplace_back([=](Case& each) { each.steps[index].under = mode; });
  }
  // The call takes the case's arguments, or the case takes the call's.
  for (const Case* source : {&sequence.start(), &sequence.state(index)}) {
    if (step.action != Action::Call) break;
    edits.emplace_back([index, arguments = source->arguments](Case& each) {
      std::ranges::fill(each.steps[index].arguments, Argument());
      each.arguments = arguments;
    });
  }
  for (std::size_t slot = 0; slot < step.arguments.size(); ++slot) {
    if (step.gives(slot))
      edits.emplace_back([=](Case& each) { each.steps[index].arguments[slot] = {}; });
  }
}

}  // namespace

Edits sequence_edits(const Sequence& sequence) {
  Edits edits;
  // The others grow with the square of the steps.
  if (sequence.size() > limits::kSteps) {
    for (const Cut cut : cuts_of(static_cast<std::int64_t>(sequence.size())))
      edits.emplace_back([=](Case& each) { drop_steps(each, cut.first, cut.end); });
    return edits;
  }
  add_fewer_steps(sequence, edits);
  for (std::size_t index = 0; index < sequence.size(); ++index)
    add_plainer_steps(sequence, index, edits);
  for (const LookupEdit& edit : lookup_edits(Validity()))
    edits.emplace_back([=](Case& each) { edit_states(each, edit); });
  return edits;
}

}  // namespace bagcheck::lookup
