#include <fmt/format.h>

#include <algorithm>

#include "ops/lookup/sequence/sequence.hpp"

namespace bagcheck::lookup {
namespace {

/// Of an argument that a step other than a call gives.
std::string_view step_argument_misfit(const SequenceStep& step, std::size_t slot,
                                      const Case& whole) {
  if (step.action == Action::Backward || step.action == Action::ZeroGrad) {
    return "has no place in this step";
  }
  const Tensor* own = whole.tensor(slot);
  const Tensor* given = step.tensor(slot);
  if (own == nullptr || !whole.parameter(slot).is_passed()) {
    return "is not one of the tensors that the case passes to the call";
  }
  if (given->shape() != own->shape() || given->dtype() != own->dtype()) {
    return "must have the shape and dtype of the case's own";
  }
  if (step.action == Action::Tie) {
    return own->requires_grad() && whole.autograd != Autograd::Off ? "" : "gets no gradient";
  }
  if (step.action == Action::Produce && own->requires_grad()) {
    return "requires grad, and so cannot be made anew";
  }
  const bool overlaps = own->layout() == Layout::Broadcast || given->layout() == Layout::Broadcast;
  return overlaps ? "cannot be changed, as its elements overlap" : "";
}

std::string state_misfit(const Case& state, ValidityOf validity_of) {
  if (std::string misfit = misfit_of(state, validity_of); !misfit.empty()) return misfit;
  const Lookup lookup = from_case(state);
  if (const Validity validity = validity_of(lookup); !validity.has_results()) {
    return fmt::format("the arguments of a sequence must stay valid, but {}", validity.reason);
  }
  return is_floating(lookup.weight.dtype()) ? "" : "a sequence needs a floating table";
}

/// What the steps before this one leave without a certain result.
std::string_view order_misfit(const Sequence& sequence, std::size_t index) {
  const Action action = sequence.step(index).action;
  if (action != Action::Write && sequence.precedes_backward(index)) {
    return "autograd cannot see a change through .data between a call and its backward";
  }
  if (action != Action::Call || !sequence.uses(index, kTableSlot)) return "";
  if (sequence.rescaling_before(index)) {
    return "max_norm has rescaled the table, which must be written anew before another call";
  }
  const auto is_unfinished = [&](std::size_t call) {
    return call < index && sequence.backward_of(call) > index;
  };
  if (writes_in_place(sequence.state(index)) &&
      std::ranges::any_of(sequence.steps_that(Action::Call), is_unfinished)) {
    return "max_norm would rescale the table between another call and its backward";
  }
  return "";
}

std::string prepared_misfit(const Case& whole, std::size_t index, ValidityOf validity_of) {
  const SequenceStep& step = whole.steps[index];
  if (step.action != Action::Call || step.under != GradMode::Usual)
    return R"(a prepared lookup has only the step "call", without a mode)";
  for (std::size_t slot = 0; slot < step.arguments.size(); ++slot) {
    const Tensor* own = whole.tensor(slot);
    const Tensor* given = step.tensor(slot);
    if (step.gives(slot) && (own == nullptr || !whole.parameter(slot).is_of_batch() ||
                             given->rank() != own->rank() || given->dtype() != own->dtype())) {
      return fmt::format(
          "{} must be a tensor of the batch, with the rank and dtype of the case's own",
          whole.parameter(slot).name);
    }
  }
  return misfit_of(call_at(whole, index), validity_of);
}

bool adds_narrow_sparse_gradient(const Sequence& sequence) {
  if (byte_size(sequence.start().tensor(kTableSlot)->dtype()) != 2) return false;
  return std::ranges::any_of(sequence.steps_that(Action::Backward), [&](std::size_t backward) {
    const auto is_sparse = [&](std::size_t source) {
      return sequence.step(source).action == Action::Call &&
             from_case(sequence.state(source)).sparse;
    };
    return std::ranges::count_if(sequence.sources_of_gradient(kTableSlot, backward + 1),
                                 is_sparse) > 1;
  });
}

}  // namespace

std::string sequence_misfit(const Case& test_case, ValidityOf validity_of) {
  const bool is_prepared = test_case.call == kPreparedCall;
  if ((test_case.call != kFunctionCall && !is_prepared) || test_case.transform != Transform::None ||
      table_with_skipped_rows(test_case) != nullptr || test_case.autograd == Autograd::Twice) {
    return R"(steps do not go with a module, a kernel, "transform", "skipped_rows" or "autograd": "twice")";
  }
  for (std::size_t index = 0; index < test_case.steps.size(); ++index) {
    const SequenceStep& step = test_case.steps[index];
    const std::string of_call = is_prepared ? prepared_misfit(test_case, index, validity_of) : "";
    if (!of_call.empty()) return fmt::format("steps[{}]: {}", index, of_call);
    for (std::size_t slot = 0; slot < step.arguments.size(); ++slot) {
      if (step.action == Action::Call || !step.gives(slot)) continue;
      if (const auto misfit = step_argument_misfit(step, slot, test_case); !misfit.empty()) {
        return fmt::format("steps[{}]: {} {}", index, test_case.parameter(slot).name, misfit);
      }
    }
  }
  const Sequence sequence(test_case);
  if (sequence.steps_that(Action::Call).empty()) return R"(one of the steps must be a "call")";
  std::string misfit = state_misfit(sequence.start(), validity_of);
  for (std::size_t index = 0; index < sequence.size() && misfit.empty(); ++index) {
    misfit = state_misfit(sequence.state(index), validity_of);
    if (misfit.empty()) misfit = order_misfit(sequence, index);
    if (!misfit.empty()) return fmt::format("steps[{}]: {}", index, misfit);
  }
  return misfit;
}

Validity sequence_validity(const Sequence& sequence, ValidityOf validity_of) {
  const auto may_refuse = [](std::string_view reason) {
    return Validity{Requirement::ComputeOrRefuse, Rule::None, reason};
  };
  for (std::size_t index = 0; index < sequence.size(); ++index) {
    if (sequence.precedes_backward(index)) {
      return may_refuse("a tensor is changed in place between a call and its backward");
    }
    if (sequence.step(index).action != Action::Call) continue;
    const Validity own = validity_of(from_case(sequence.state(index)));
    if (own.requirement != Requirement::Compute) return own;
  }
  // As for two backward passes through one call.
  return adds_narrow_sparse_gradient(sequence)
             ? may_refuse("adding 16-bit sparse gradients is unimplemented")
             : Validity();
}

}  // namespace bagcheck::lookup
