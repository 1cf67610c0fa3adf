#include <rapidcheck.h>

#include <algorithm>

#include "ops/lookup/edits.hpp"
#include "ops/lookup/sequence/sequence.hpp"
#include "ops/lookup/shrinker/complexity.hpp"
#include "ops/lookup/shrinker/shrinker.hpp"
#include "ops/lookup/shrinker/variations.hpp"

// A sequence first loses steps, and then is edited as the lookups that its steps stand for.
namespace bagcheck::lookup {
namespace {

/// The start of a sequence, and then the state at each step.
using States = std::vector<Lookup>;

States states_of(const Sequence& sequence) {
  States states = {from_case(sequence.start())};
  for (std::size_t index = 0; index < sequence.size(); ++index) {
    states.push_back(from_case(sequence.state(index)));
  }
  return states;
}

/// Each step gives the same parameters as before, and takes them from its new state.
Case with_states(const Sequence& sequence, const States& states) {
  const Signature& signature = *sequence.start().signature;
  Case whole = to_case(states.front(), signature);
  whole.steps = sequence.whole().steps;
  for (std::size_t index = 0; index < whole.steps.size(); ++index) {
    SequenceStep& step = whole.steps[index];
    const Case state = to_case(states[index + 1], signature);
    for (std::size_t slot = 0; slot < step.arguments.size(); ++slot) {
      if (!step.gives(slot)) continue;
      step.arguments[slot] = state.value_of(slot);
      if (const Tensor* tensor = state.tensor(slot);
          tensor != nullptr && step.action != Action::Call) {
        step.arguments[slot] = tensor->with_grad(false).with_layout(Layout::Contiguous);
      }
    }
  }
  return whole;
}

bool gives_any(const SequenceStep& step) {
  return step.arguments != std::vector<Argument>(step.arguments.size());
}

Case without_steps(Case whole, std::size_t first, std::size_t end) {
  whole.steps.erase(whole.steps.begin() + static_cast<std::ptrdiff_t>(first),
                    whole.steps.begin() + static_cast<std::ptrdiff_t>(end));
  return whole;
}

/// The call after a change gets new tensors with those values, and nothing is changed in place.
Case with_change_moved_into_call(const Sequence& sequence, std::size_t index) {
  Case whole = sequence.whole();
  for (std::size_t slot = 0; slot < whole.arguments.size(); ++slot) {
    if (!sequence.step(index).gives(slot)) continue;
    whole.steps[index + 1].arguments[slot] = sequence.state(index + 1).arguments[slot];
  }
  return without_steps(std::move(whole), index, index + 1);
}

void add_fewer_steps(const Sequence& sequence, std::vector<Case>& cases) {
  const Case& whole = sequence.whole();
  for (const std::size_t call : sequence.steps_that(Action::Call))
    cases.push_back(sequence.state(call));
  for (std::size_t length = sequence.size() - 1; length > 0; --length) {
    for (std::size_t first = 0; first + length <= sequence.size(); ++first) {
      if (length <= 2 || first == 0 || first + length == sequence.size()) {
        cases.push_back(without_steps(whole, first, first + length));
      }
    }
  }
  if (sequence.step(0).changes_arguments()) {
    cases.emplace_back(without_steps(whole, 0, 1)).arguments = sequence.state(0).arguments;
  }
  for (const std::size_t call : sequence.steps_that(Action::Call)) {
    if (call > 0 && sequence.step(call - 1).changes_arguments()) {
      cases.push_back(with_change_moved_into_call(sequence, call - 1));
    }
  }
}

void add_plainer_steps(const Sequence& sequence, std::vector<Case>& cases) {
  for (std::size_t index = 0; index < sequence.size(); ++index) {
    const SequenceStep& step = sequence.step(index);
    const auto add = [&]() -> SequenceStep& {
      return cases.emplace_back(sequence.whole()).steps[index];
    };
    if (step.action > Action::Write) add().action = Action::Write;
    if (step.action == Action::Call && gives_any(step)) {
      std::ranges::fill(add().arguments, Argument());
      // Or the case takes this call's arguments for its own.
      std::ranges::fill(add().arguments, Argument());
      cases.back().arguments = sequence.state(index).arguments;
    }
    for (std::size_t slot = 0; slot < step.arguments.size(); ++slot) {
      if (step.gives(slot)) add().arguments[slot] = {};
    }
  }
}

/// The first bags and positions. Unlike the shrinker's own cuts, it gives lookups with other
/// offsets the same shapes.
Lookup truncated(const Lookup& lookup, std::int64_t bags, std::int64_t positions) {
  const Bounds bounds = *bounds_of(lookup);
  Bagging bagging;
  for (std::int64_t bag = 0; bag < bags; ++bag) {
    bagging.add(bag, bounds[bag],
                bag + 1 < bags ? std::min(bounds[bag + 1], positions) : positions);
  }
  return rebagged(lookup, bagging);
}

void add_truncations(const Lookup& model, Edits& edits) {
  const std::int64_t bags = output_shape(model).front();
  const std::int64_t positions = model.input.count();
  if (bags == 0) return;
  for (const auto& sizes : {std::pair((bags + 1) / 2, positions),
                            {bags, positions / 2},
                            {bags - 1, positions},
                            {bags, positions - 1}}) {
    if (sizes.first < 1 || sizes.second < 1) continue;
    edits.emplace_back(
        [=](const Lookup& lookup) { return truncated(lookup, sizes.first, sizes.second); });
  }
}

/// An edit that is made for one of them fits the other.
bool have_same_shapes(const Lookup& one, const Lookup& other) {
  return one.include_last_offset == other.include_last_offset &&
         std::ranges::all_of(kLayoutFeatures, [&](Feature layout) {
           const Tensor* left = tensor_of(one, layout);
           const Tensor* right = tensor_of(other, layout);
           return left == nullptr || right == nullptr ? left == right
                                                      : left->shape() == right->shape();
         });
}

/// One edit, and the positions of the states that get it.
struct StatesEdit {
  Edit edit;
  std::vector<std::size_t> targets;
};

void add_edits_for(const Edits& edits, const std::vector<std::size_t>& targets,
                   std::vector<StatesEdit>& all) {
  for (const Edit& edit : edits) all.push_back({edit, targets});
}

template <typename Test>
std::vector<std::size_t> states_where(const States& states, Test test) {
  std::vector<std::size_t> positions;
  for (std::size_t index = 0; index < states.size(); ++index) {
    if (test(states[index])) positions.push_back(index);
  }
  return positions;
}

void add_table_edits(const States& states, std::vector<StatesEdit>& all) {
  const Lookup& start = states.front();
  const auto sharing = states_where(
      states, [&](const Lookup& state) { return state.weight.shape() == start.weight.shape(); });
  Edits edits = {[](const Lookup& lookup) { return with_dtype(lookup, DType::Float32); },
                 changing([](Lookup& lookup) { lookup.grad_output.reset(); }),
                 changing([](Lookup& lookup) { lookup.sample_weights.reset(); })};
  add_table_cuts(start, edits);
  add_edits_for(edits, sharing, all);
}

std::vector<StatesEdit> edits_of_states(const Sequence& sequence, const States& states) {
  std::vector<StatesEdit> all;
  std::vector<StatesEdit> of_one_state;
  add_table_edits(states, all);
  for (std::size_t index = 0; index < states.size(); ++index) {
    if (index > 0 && !gives_any(sequence.step(index - 1))) continue;
    const Lookup& model = states[index];
    Edits edits;
    add_option_edits(model, Rule::None, edits);
    add_size_edits(model, edits);
    if (model.offsets) add_truncations(model, edits);
    add_value_edits(model, edits);
    const auto alike =
        states_where(states, [&](const Lookup& state) { return have_same_shapes(model, state); });
    if (alike.front() == index) add_edits_for(edits, alike, all);
    add_edits_for(edits, {index}, of_one_state);
  }
  std::ranges::move(of_one_state, std::back_inserter(all));
  return all;
}

/// Edits keep the steps, and may leave one with fewer arguments.
auto complexity_of_steps(const Sequence& sequence) {
  std::int64_t given = 0;
  std::vector<Complexity> complexities = {complexity_of(from_case(sequence.start()))};
  for (std::size_t index = 0; index < sequence.size(); ++index) {
    const SequenceStep& step = sequence.step(index);
    given += std::ssize(step.arguments) - std::ranges::count(step.arguments, Argument());
    if (gives_any(step)) complexities.push_back(complexity_of(from_case(sequence.state(index))));
  }
  return std::pair(given, complexities);
}

bool tests_the_same(const Case& other, const Validity& original, ValidityOf validity_of) {
  if (other.steps.empty()) return validity_of(from_case(other)).is_same_kind_as(original);
  return sequence_misfit(other, validity_of).empty() &&
         sequence_validity(Sequence(other), validity_of).is_same_kind_as(original);
}

}  // namespace

rc::Seq<Case> sequence_shrinks(const Sequence& sequence, ValidityOf validity_of) {
  const auto admits = [validity = sequence_validity(sequence, validity_of),
                       validity_of](const Case& other) {
    return tests_the_same(other, validity, validity_of);
  };
  std::vector<Case> simpler;
  add_fewer_steps(sequence, simpler);
  add_plainer_steps(sequence, simpler);
  const States states = states_of(sequence);
  const auto apply =
      [=, limit = complexity_of_steps(sequence)](const StatesEdit& each) -> rc::Maybe<Case> {
    States edited = states;
    for (const std::size_t target : each.targets) {
      std::optional<Lookup> state = each.edit(states[target]);
      if (!state) return rc::Nothing;
      edited[target] = *std::move(state);
    }
    if (edited == states) return rc::Nothing;
    Case smaller = with_states(sequence, edited);
    if (!admits(smaller) || complexity_of_steps(Sequence(smaller)) >= limit) return rc::Nothing;
    return smaller;
  };
  return rc::seq::concat(
      rc::seq::filter(rc::seq::fromContainer(std::move(simpler)), admits),
      rc::seq::mapMaybe(rc::seq::fromContainer(edits_of_states(sequence, states)), apply));
}

std::vector<Variation> sequence_variations(const Sequence& sequence, ValidityOf validity_of) {
  const Validity validity = sequence_validity(sequence, validity_of);
  const States states = states_of(sequence);
  std::vector<Variation> all;
  for (const auto& [neighbour, varied] : neighbours_of(states.front())) {
    // The steps take over the options of the start, but not its dtype.
    States changed = states;
    for (Lookup& state : changed) state = with_dtype(std::move(state), neighbour.weight.dtype());
    changed.front() = neighbour;
    Case other = with_states(sequence, changed);
    if (!varied || !tests_the_same(other, validity, validity_of)) continue;
    all.push_back({std::move(other), varied, varied == Feature(feature::kPaddingIdx)});
  }
  return all;
}

}  // namespace bagcheck::lookup
