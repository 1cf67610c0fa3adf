#include "ops/lookup/generator/scenarios.hpp"

#include <algorithm>

#include "generate/draw.hpp"
#include "generate/values.hpp"
#include "ops/lookup/generator/lookalike.hpp"
#include "ops/lookup/generator/refill.hpp"
#include "ops/lookup/generator/sizes.hpp"
#include "ops/lookup/reshape.hpp"
#include "support/split_mix.hpp"

namespace bagcheck::lookup {
namespace {

/// Values that use every bit, so that a sum depends on its order. In a wider accumulator it does so
/// only where large terms cancel, and have swallowed some of the small ones.
Tensor order_sensitive(const Tensor& tensor, Draw& draw) {
  const Fill fill{Pattern::Uniform, -2, 2, draw(short_seed())};
  const DType dtype = tensor.dtype();
  if (byte_size(dtype) > 2 && draw(chance(0.7))) return tensor.with_contents(tensor.shape(), fill);
  const double large = dtype == DType::Float64 ? 0x1p53 : dtype == DType::Float16 ? 0x1p8 : 0x1p24;
  const double scale = dtype == DType::Float16 ? 0x1p-13 : 1;
  std::vector<double> values = expand(fill, tensor.count(), dtype);
  SplitMix random(draw(short_seed()));
  for (double& value : values) value = random.pick({large, -large, value * scale, value * scale});
  return tensor.with_values(std::move(values));
}

Case deterministic_case(Lookup lookup, const Signature& signature, Draw& draw) {
  lookup.weight = order_sensitive(lookup.weight, draw);
  if (lookup.grad_output) lookup.grad_output = order_sensitive(*lookup.grad_output, draw);
  Case test_case = to_case(lookup, signature);
  test_case.deterministic = true;
  return test_case;
}

/// Appends steps to a case. Each step's tensors are drawn like those of the first lookup.
class StepWriter {
 public:
  using ParameterNames = std::vector<std::string_view>;

  StepWriter(const Lookup& first, const Signature& signature, Draw& draw)
      : first_(first), draw_(draw), case_(to_case(first, signature)) {}

  Case finish() && { return std::move(case_); }
  bool maybe(double probability) { return draw_(chance(probability)); }

  void call() { add(Action::Call, first_, {}); }
  /// As a validation pass makes it.
  void evaluate() {
    call();
    case_.steps.back().under = maybe(0.6) ? GradMode::InferenceMode : GradMode::NoGrad;
  }
  /// On the same tensors, with another upstream gradient.
  void call_again() { add(Action::Call, refilled(), {"grad_output"}); }
  void backward() {
    if (first_.backward()) add(Action::Backward, first_, {});
  }
  void zero_grad() {
    if (first_.backward()) add(Action::ZeroGrad, first_, {});
  }

  /// On another batch, which may have another size, table or option.
  void call_on_new_batch() {
    Lookup other = refilled();
    const bool resized = maybe(0.35);
    ParameterNames names = resized ? buffers() : some_of(buffers());
    names.emplace_back("grad_output");
    if (resized) other = with_other_batch_size(other);
    if (maybe(0.15)) names.emplace_back("weight");
    if (maybe(0.25)) change_an_option(other, names);
    add(Action::Call, other, names);
  }

  void tie() {
    Lookup other = first_;
    other.weight = draw_(summable_tensor(first_.weight.dtype(), first_.weight.shape(), 1));
    add(Action::Tie, other, {"weight"});
  }
  void change(Action action, const ParameterNames& names) { add(action, refilled(), names); }
  Action any_write() {
    return draw_(rc::gen::weightedElement<Action>(
        {{3, Action::Write}, {3, Action::WriteData}, {1, Action::ReplaceData}}));
  }

  /// The tensors that change from batch to batch.
  ParameterNames buffers() const {
    ParameterNames names = {"input", "offsets", "per_sample_weights"};
    std::erase_if(names, [&](std::string_view name) { return !case_.gives(name); });
    return names;
  }
  ParameterNames constant_buffers() const {
    ParameterNames names = buffers();
    std::erase_if(names,
                  [&](std::string_view name) { return case_.tensor(name)->requires_grad(); });
    return names;
  }
  ParameterNames one_of(const ParameterNames& names) { return {draw_(rc::gen::elementOf(names))}; }
  /// One alone shows a cache that looks only at the others.
  ParameterNames some_of(const ParameterNames& names) { return maybe(0.5) ? names : one_of(names); }

 private:
  Lookup refilled() { return draw_(with_new_contents(first_)); }

  Lookup with_other_batch_size(const Lookup& lookup) {
    const std::int64_t size = output_shape(lookup).front();
    const std::int64_t few_bags = small_limit(SizeAxis::Bags);
    Picks picks = run_of(0, draw_(between(1, size <= few_bags ? few_bags : 2 * size)));
    for (std::int64_t& pick : picks) pick %= size;
    return lookup.offsets ? with_bags(lookup, picks) : with_slices(lookup, picks);
  }

  void change_an_option(Lookup& other, ParameterNames& names) {
    const auto difference =
        draw_(rc::gen::element(Difference::Padding, Difference::Mode, Difference::Flags));
    const Lookup changed = lookalike_of(other, difference).value_or(other);
    const Case before = to_case(other, *case_.signature);
    const Case after = to_case(changed, *case_.signature);
    for (std::size_t slot = 0; slot < after.arguments.size(); ++slot) {
      if (after.arguments[slot] != before.arguments[slot])
        names.push_back(after.parameter(slot).name);
    }
    other = changed;
  }

  void add(Action action, const Lookup& source, const ParameterNames& names) {
    const Case given = to_case(source, *case_.signature);
    SequenceStep step{action, std::vector<Argument>(given.arguments.size())};
    for (const std::string_view name : names) {
      const std::size_t slot = given.signature->slot_of(name);
      step.arguments[slot] =
          action == Action::Call
              ? given.value_of(slot)
              : given.tensor(slot)->with_grad(false).with_layout(Layout::Contiguous);
    }
    case_.steps.push_back(std::move(step));
  }

  const Lookup& first_;
  Draw& draw_;
  Case case_;
};

/// Three rounds, as a backend may start to replay what it has seen twice.
void write_training_loop(StepWriter& steps) {
  const Action update = steps.any_write();
  const bool accumulates = steps.maybe(0.3);
  steps.call();
  for (int round = 1; round < 3; ++round) {
    steps.backward();
    steps.change(update, {"weight"});
    if (!accumulates) steps.zero_grad();
    steps.change(Action::Write, steps.buffers());
    steps.call_again();
  }
}

void write_second_round(Scenario scenario, StepWriter& steps) {
  steps.call();
  steps.backward();
  if (scenario != Scenario::ExistingGrad && steps.maybe(0.5)) steps.zero_grad();
  if (scenario == Scenario::ExistingGrad) return steps.call_on_new_batch();
  const Action action = steps.any_write();
  steps.change(action, scenario == Scenario::UpdatedTable ? StepWriter::ParameterNames{"weight"}
                                                          : steps.some_of(steps.buffers()));
  steps.call_again();
}

/// All but the last backward.
void write_steps(Scenario scenario, StepWriter& steps) {
  switch (scenario) {
    case Scenario::TwoCalls:
      steps.call();
      if (steps.maybe(0.25)) steps.call_on_new_batch();
      return steps.call_on_new_batch();
    case Scenario::TiedTable:
      steps.tie();
      if (steps.maybe(0.4)) steps.backward();
      return steps.call();
    case Scenario::ChangedBeforeBackward: {
      StepWriter::ParameterNames tensors = steps.buffers();
      tensors.emplace_back("weight");
      steps.call();
      return steps.change(Action::Write, steps.one_of(tensors));
    }
    case Scenario::ProducedInput:
      steps.change(Action::Produce, steps.some_of(steps.constant_buffers()));
      return steps.call();
    case Scenario::EvaluationFirst:
      steps.evaluate();
      return steps.maybe(0.6) ? steps.call() : steps.call_on_new_batch();
    case Scenario::TrainingLoop:
      return write_training_loop(steps);
    default:
      return write_second_round(scenario, steps);
  }
}

}  // namespace

rc::Gen<Case> case_around(const Lookup& lookup, Scenario scenario, const Signature& signature) {
  return compose([&lookup, scenario, &signature](Draw& draw) {
    if (scenario == Scenario::Deterministic) return deterministic_case(lookup, signature, draw);
    StepWriter steps(lookup, signature, draw);
    write_steps(scenario, steps);
    steps.backward();
    return std::move(steps).finish();
  });
}

}  // namespace bagcheck::lookup
