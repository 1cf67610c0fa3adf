#include "ops/lookup/sequence/sequence.hpp"

#include <algorithm>

namespace bagcheck::lookup {
namespace {

Argument argument_at(const SequenceStep& step, std::size_t slot, const Case& before) {
  if (step.action == Action::Call) return step.arguments[slot];
  const Tensor& old = *before.tensor(slot);
  const Tensor& given = *step.tensor(slot);
  const bool in_place = step.action == Action::Write || step.action == Action::WriteData;
  return (in_place ? given.with_view(old.view()) : given).with_grad(old.requires_grad());
}

}  // namespace

Sequence::Sequence(Case whole) : whole_(std::move(whole)) {
  start_ = {whole_.signature, whole_.arguments, whole_.autograd, whole_.threads, whole_.guard};
  Case current = start_;
  for (const SequenceStep& step : whole_.steps) {
    Case& state = states_.emplace_back(current);
    for (std::size_t slot = 0; slot < step.arguments.size(); ++slot) {
      if (step.gives(slot)) state.arguments[slot] = argument_at(step, slot, current);
    }
    if (step.under != GradMode::Usual) state.autograd = Autograd::Off;
    if (step.changes_arguments()) current = state;
  }
}

std::vector<std::size_t> Sequence::steps_that(Action action) const {
  std::vector<std::size_t> positions;
  for (std::size_t index = 0; index < size(); ++index) {
    if (step(index).action == action) positions.push_back(index);
  }
  return positions;
}

bool Sequence::uses(std::size_t index, std::size_t slot) const {
  return start_.tensor(slot) != nullptr &&
         step(index).action == (step(index).gives(slot) ? Action::Tie : Action::Call);
}

std::optional<std::size_t> Sequence::backward_of(std::size_t index) const {
  const Action action = step(index).action;
  if (action != Action::Tie && (action != Action::Call || !runs_backward(state(index)))) {
    return std::nullopt;
  }
  for (std::size_t later = index; later < size(); ++later) {
    if (step(later).action == Action::Backward) return later;
  }
  return std::nullopt;
}

std::vector<std::size_t> Sequence::sources_of_gradient(std::size_t slot, std::size_t end) const {
  if (start_.tensor(slot) == nullptr || !start_.tensor(slot)->requires_grad()) return {};
  std::size_t cleared = 0;
  for (const std::size_t index : steps_that(Action::ZeroGrad)) {
    if (index < end) cleared = index;
  }
  std::vector<std::size_t> sources;
  for (std::size_t index = 0; index < end; ++index) {
    const std::size_t backward = backward_of(index).value_or(end);
    if (uses(index, slot) && backward > cleared && backward < end) sources.push_back(index);
  }
  return sources;
}

bool Sequence::precedes_backward(std::size_t index) const {
  const SequenceStep& change = step(index);
  // A new tensor leaves the one that was read as it is.
  if (!change.changes_arguments() || change.action == Action::Produce) return false;
  return std::ranges::any_of(steps_that(Action::Call), [&](std::size_t call) {
    if (call > index || backward_of(call).value_or(0) < index) return false;
    for (std::size_t slot = 0; slot < change.arguments.size(); ++slot) {
      if (change.gives(slot) && uses(call, slot)) return true;
    }
    return false;
  });
}

std::optional<std::size_t> Sequence::rescaling_before(std::size_t end) const {
  for (std::size_t index = end; index-- > 0;) {
    if (step(index).changes_arguments() && step(index).gives(kTableSlot)) break;
    if (step(index).action == Action::Call && uses(index, kTableSlot) &&
        writes_in_place(state(index))) {
      return index;
    }
  }
  return std::nullopt;
}

}  // namespace bagcheck::lookup
